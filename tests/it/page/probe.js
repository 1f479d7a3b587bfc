// Gives what a reader would see in the page.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const texts = (selector, root) => all(selector, root).map((element) => element.textContent);
  const hover = (spot) => {
    const { x, width } = spot.getBoundingClientRect();
    const event = new PointerEvent("pointermove", { bubbles: true, clientX: x + width / 2 });
    spot.dispatchEvent(event);
    return texts("#tip b");
  };
  const chart = (figure) => ({
    hovers: all(".spot", figure).map(hover),
    legend: texts(".legend li", figure),
    yAxis: texts("text.y", figure),
    bands: all(".band rect", figure).map((band) => [band.x, band.width].map((length) => length.baseVal.valueInSpecifiedUnits)),
  });
  const section = (root) => ({
    rows: all("tr", root).map((row) => texts("th, td", row)),
    charts: Object.fromEntries(all("figure", root).map((figure) => [texts("h3", figure)[0], chart(figure)])),
  });
  const node = (root) => ({
    texts: texts("text", root),
    left: root.getBoundingClientRect().left,
    leadsTo: root.closest("a") && texts(`${root.closest("a").getAttribute("href")} h2`)[0],
  });
  return {
    first: document.body.innerText.split("\n")[0],
    name: texts("h1")[0],
    headings: texts("h2"),
    sections: Object.fromEntries(all("section").map((root) => [texts("h2", root)[0], section(root)])),
    lanes: texts(".lanes b"),
    story: texts(".track"),
    commands: texts(".command code"),
    scenario: texts("#scenario pre")[0],
    scripts: document.scripts.length,
    links: all("[src], [href]:not([href^='#']), [onerror]").map((element) => element.outerHTML),
    nodes: Object.fromEntries(all(".node").map((root) => [texts(".name", root)[0], node(root)])),
    requests: performance.getEntriesByType("resource").length,
    overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
  };
})();
