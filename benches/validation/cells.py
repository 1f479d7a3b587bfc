"""How figures and errors are written."""

from runner.table import number

SHARES = ("failed", "timed out")


def amount(figure: str, value: float) -> str:
    return f"{number(value * 100)}%" if figure in SHARES else f"{number(value * 1000)} ms"


def error(predicted: float, actual: float) -> str:
    if actual == 0:
        return "none" if predicted == 0 else "infinite"
    return f"{predicted / actual - 1:+.1%}"
