"""The parts of validate.py: what parlor predicts, and what Ciw and a real system do."""
