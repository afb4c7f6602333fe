"use strict";
// The live slices. `facts`, `evaluate` and `trust` come from the model.
(() => {
  const WIDTH = 200, HEIGHT = 140, LEFT = 48, TOP = 6;
  const byId = (id) => document.getElementById(id);
  const chooser = byId("output");
  const isDynamic = "state" in facts;
  let point = [...facts.start];

  // The outputs at one point, the band's reach, and whether the point is known.
  function answer(x, onStep) {
    const y = new Float64Array(facts.outputs.length), inside = new Float64Array(1);
    if (!isDynamic) {
      const std = new Float64Array(y.length);
      evaluate(x, y);
      trust(x, std, inside);
      return { y, reach: std.map((value, o) => value * facts.reach[o]), inside: inside[0] > 0 };
    }
    const state = Float64Array.from(facts.state);
    for (let k = 0; k < facts.steps; k++) {
      if (onStep || k === facts.steps - 1) trust(state, x, inside);
      evaluate(state, x, state, y);
      if (onStep) onStep({ y: y.slice(), reach: facts.reach, inside: inside[0] > 0 });
    }
    return { y, reach: facts.reach, inside: inside[0] > 0 };
  }

  const share = (axis, value) => (value - axis.low) / (axis.high - axis.low);
  const at = (axis, part) => axis.low + part * (axis.high - axis.low);
  const height = (axis, value) => HEIGHT * (1 - Math.min(Math.max(share(axis, value), -20), 20));

  function written(axis, value) {
    const rounded = Number(value.toPrecision(axis.digits)), size = Math.abs(rounded);
    return size && axis.digits < 6 && (size >= 1e6 || size < 1e-3) ? rounded.toExponential() : String(rounded);
  }

  function drawGrid({ node, axis }, output) {
    const grid = node.querySelector(".grid");
    const add = (tag, attributes, text = "") => {
      const element = grid.appendChild(document.createElementNS(grid.namespaceURI, tag));
      for (const name in attributes) element.setAttribute(name, attributes[name]);
      element.textContent = text;
    };
    grid.replaceChildren();
    for (const tick of axis.ticks) {
      const x = LEFT + WIDTH * share(axis, tick);
      add("line", { x1: x, x2: x, y1: TOP, y2: TOP + HEIGHT });
      add("text", { x, y: TOP + HEIGHT + 14, "text-anchor": "middle" }, written(axis, tick));
    }
    for (const tick of output.ticks) {
      const y = TOP + height(output, tick);
      add("line", { x1: LEFT, x2: LEFT + WIDTH, y1: y, y2: y });
      add("text", { x: LEFT - 5, y: y + 3, "text-anchor": "end" }, written(output, tick));
    }
  }

  function drawCurve({ node, axis }, answers, here) {
    const o = chooser.selectedIndex, output = facts.outputs[o], gap = WIDTH / (answers.length - 1);
    const line = (side) => answers.map((a, k) => `${k * gap},${height(output, a.y[o] + side * a.reach[o])}`);
    const set = (part, name, value) => node.querySelector(part).setAttribute(name, value);
    const unknown = answers.map((a, k) => (a.inside ? "" : `M${(k - 0.5) * gap},0h${gap}v${HEIGHT}h${-gap}z`));
    const x = "place" in axis ? WIDTH * Math.min(Math.max(share(axis, point[axis.place]), -1), 2) : WIDTH;
    set(".curve", "d", `M${line(0).join("L")}`);
    set(".band", "d", `M${[...line(1), ...line(-1).reverse()].join("L")}z`);
    set(".unknown", "d", unknown.join(""));
    set(".cursor", "d", `M${x},0V${HEIGHT}`);
    set(".point", "cx", x);
    set(".point", "cy", height(output, here.y[o]));
  }

  function draw() {
    const o = chooser.selectedIndex, output = facts.outputs[o], run = [];
    const here = answer(point, (step) => run.push(step));
    for (const panel of panels) {
      const moved = (_, k) => answer(point.with(panel.axis.place, at(panel.axis, k / (facts.points - 1))));
      drawCurve(panel, "place" in panel.axis ? Array.from({ length: facts.points }, moved) : run, here);
    }
    byId("value").textContent = written(output, here.y[o]);
    byId("value").dataset.exact = here.y[o];
    byId("band").textContent = `± ${Number(here.reach[o].toPrecision(2))}`;
    byId("band").dataset.exact = here.reach[o];
    byId("domain").textContent = here.inside ? "In the known domain" : "Outside the known domain";
    byId("explorer").classList.toggle("outside", !here.inside);
  }

  let isDue = false;
  function drawSoon() {
    if (!isDue) requestAnimationFrame(() => { isDue = false; draw(); });
    isDue = true;
  }

  function addPanel(axis) {
    const node = byId("panels").appendChild(byId("panel").content.firstElementChild.cloneNode(true));
    const [slider, box] = node.querySelectorAll("input");
    node.querySelector("label span").textContent = axis.name;
    for (const part of [slider, node.firstElementChild]) part.setAttribute("aria-label", axis.name);
    if (!("place" in axis)) {
      slider.style.visibility = box.style.visibility = "hidden";
      return { node, axis, show() {} };
    }
    const show = (source) => {
      if (source !== slider) slider.value = 1000 * share(axis, point[axis.place]);
      if (source !== box) box.value = written(axis, point[axis.place]);
    };
    const follow = (source, value) => source.addEventListener("input", () => {
      if (!Number.isFinite(value())) return;
      point[axis.place] = value();
      show(source);
      drawSoon();
    });
    follow(slider, () => at(axis, slider.valueAsNumber / 1000));
    follow(box, () => box.valueAsNumber);
    return { node, axis, show };
  }

  function redraw() {
    for (const panel of panels) {
      drawGrid(panel, facts.outputs[chooser.selectedIndex]);
      panel.show();
    }
    draw();
  }

  const panels = [...(isDynamic ? [facts.time] : []), ...facts.inputs].map(addPanel);
  for (const output of facts.outputs) chooser.add(new Option(output.name));
  chooser.disabled = facts.outputs.length === 1;
  chooser.addEventListener("change", redraw);
  byId("reset").addEventListener("click", () => { point = [...facts.start]; redraw(); });
  redraw();
})();
