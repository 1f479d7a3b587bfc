// Shows a chart's values at the pointer or the arrow keys, copies commands, and says where to scroll.
"use strict";

const tip = document.getElementById("tip");
let current = null;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function show(spot) {
  current?.classList.remove("current");
  current = spot;
  tip.hidden = !spot;
  if (!spot) return;
  spot.classList.add("current");

  const [title, ...values] = spot.dataset.tip.split("\n");
  const legend = spot.closest("figure").querySelector(".legend").cloneNode(true);
  legend.hidden = false;
  values.forEach((value, index) => legend.children[index].append(element("b", value)));
  tip.replaceChildren(element("b", title), legend);

  const box = spot.getBoundingClientRect();
  const fits = box.right + tip.offsetWidth + 16 < document.documentElement.clientWidth;
  const left = fits ? box.right + 8 : Math.max(4, box.left - tip.offsetWidth - 8);
  tip.style.translate = `${left + scrollX}px ${box.top + scrollY}px`;
}

// A graph that is wider than the page opens at its bottleneck.
const bottleneck = document.querySelector(".graph .marked.red");
if (bottleneck) {
  const frame = bottleneck.closest(".scroll");
  frame.scrollLeft = bottleneck.getBoundingClientRect().right - frame.getBoundingClientRect().right + 16;
}

// A point of a chart may be one pixel wide, so the nearest one answers.
function nearestSpot(event) {
  const distance = (spot) => {
    const { left, right } = spot.getBoundingClientRect();
    return Math.max(left - event.clientX, event.clientX - right);
  };
  const spots = [...(event.target.closest(".plot")?.querySelectorAll(".spot") ?? [])];
  return spots.reduce((nearest, spot) => (distance(spot) < distance(nearest) ? spot : nearest), spots[0]);
}

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, (event) => show(nearestSpot(event)));
}
// A tap on another chart has already shown its values when the first one loses the focus.
document.addEventListener("focusout", (event) => event.target.contains(current) && show(null));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return show(null);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || !event.target.matches(".plot")) return;
  event.preventDefault();
  const spots = [...event.target.querySelectorAll(".spot")];
  const index = spots.indexOf(current);
  show(index < 0 ? spots[0] : (spots[index + step] ?? current));
});

for (const code of document.querySelectorAll(".command code")) {
  const button = element("button", "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  code.after(button);
}

// A long name should break after a dot, and not in the middle of a word.
for (const cell of document.querySelectorAll("td:first-child, th")) {
  const words = cell.textContent.split(/(?<=[._])(?=\D)/);
  cell.replaceChildren(...words.flatMap((word) => [word, document.createElement("wbr")]));
}

for (const frame of document.querySelectorAll(".scroll, .sequence")) {
  const hint = element("p", "Scroll sideways for more →", "note hint");
  frame.before(hint);
  const update = () => {
    hint.hidden = frame.scrollWidth <= frame.clientWidth + 1;
    frame.tabIndex = hint.hidden ? -1 : 0;
  };
  update();
  addEventListener("resize", update);
}
