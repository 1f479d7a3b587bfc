// Shows a chart's values under the pointer, or at the spot chosen with the arrow keys.
"use strict";

const tip = document.getElementById("tip");
let current = null;

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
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

document.addEventListener("pointerover", (event) => show(event.target.closest(".spot")));
document.addEventListener("focusout", () => show(null));
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || !event.target.matches(".plot")) return;
  event.preventDefault();
  const spots = [...event.target.querySelectorAll(".spot")];
  const index = spots.indexOf(current);
  show(index < 0 ? spots[0] : (spots[index + step] ?? current));
});
