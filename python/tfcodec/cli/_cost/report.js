// Draws the report. Plotly is given only the scopes that are large enough to see, and each scope is
// worked out when it is first shown, so a click draws as much in a graph of any size.
"use strict";
(() => {
  const { names, scopes, ops, costs, path, timeline, memory } = JSON.parse(document.getElementById("data").textContent);
  // As shares of the open scope: the least that gets a tile, and the least that shows its inside.
  const [VISIBLE, OPENED] = [1 / 300, 1 / 25];
  const LEVELS = 4;
  const LEAST_TILES = 60; // In the open scope itself, however small they are.
  const LANES = 7;
  const CONFIG = { responsive: true, displayModeBar: false };
  const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1d2733" };
  const GRID = { gridcolor: "#e6eaef", zeroline: false, automargin: true };

  // Plotly reads tags and entities in every label.
  const plain = (text) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
  const short = (text, room) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
  const fullName = (text) => plain(short(text, 160));
  const count = (number) => number.toLocaleString("en");
  const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
  const scale = (units, base) => (value) => {
    const power = units.findLastIndex((_, index) => index === 0 || value >= base ** index);
    return { name: units[power], factor: base ** power };
  };
  const timeUnit = scale(["µs", "ms", "s"], 1000);
  const sizeUnit = scale(["B", "KiB", "MiB", "GiB", "TiB"], 1024);
  const withUnit = (unitOf) => (value) => {
    const { name, factor } = unitOf(value);
    return `${(value / factor).toFixed(factor === 1 && Number.isInteger(value) ? 0 : 2)} ${name}`;
  };
  const [duration, size] = [withUnit(timeUnit), withUnit(sizeUnit)];

  const onPath = new Map(path ? path.times : []);
  const textOf = (column, row) => column && column.texts[column.rows[row]];
  const withOp = (row) => (textOf(ops, row) ? `${names[row]} (${textOf(ops, row)})` : names[row]);
  // A compiled op lies inside the framework's name for it.
  const places = scopes ? names.map((name, row) => (textOf(scopes, row) ? `${textOf(scopes, row)}/${name}` : name)) : names;

  // `start` is where, in the names of its rows, the part below this scope begins.
  function scope(label, parent, rows, start) {
    let [cost, critical] = [0, 0];
    for (const row of rows) {
      cost += costs[row];
      critical += Math.min(costs[row], onPath.get(row) ?? 0);
    }
    return { label, parent, rows, start, cost, critical };
  }

  // Largest first. A node that has the very name of a scope is listed inside it.
  function childrenOf(parent) {
    if (parent.children) return parent.children;
    const groups = new Map();
    for (const row of parent.rows) {
      const name = places[row];
      const end = name.indexOf("/", parent.start);
      const part = name.length < parent.start ? null : name.slice(parent.start, end < 0 ? undefined : end);
      if (!groups.has(part)) groups.set(part, []);
      groups.get(part).push(row);
    }
    if (groups.size === 1 && groups.has(null)) groups.clear();
    const child = ([part, rows]) =>
      scope(part ?? "(itself)", parent, rows, parent.start + (part === null ? 0 : part.length + 1));
    parent.children = [...groups].map(child).sort((a, b) => b.cost - a.cost);
    return parent.children;
  }

  // The children that fit, and one tile that opens on the rest.
  function tilesOf(parent, focus) {
    const children = childrenOf(parent);
    const large = children.filter((child) => child.cost >= focus.cost * VISIBLE).length;
    const room = Math.max(large, parent === focus ? LEAST_TILES : 0);
    if (children.length <= room + 1) return children;
    if (room === 0) return [];
    const rest = children.slice(room);
    const tile = scope(`${count(rest.length)} more`, parent, rest.flatMap((child) => child.rows), parent.start);
    return [...children.slice(0, room), { ...tile, children: rest, isRest: true }];
  }

  const rows = [...costs.keys()].filter((row) => costs[row] > 0);
  const root = scope("all", null, rows, 0);
  const treemap = document.getElementById("scopes");
  let shown = [];

  function describe(tile) {
    const name = tile.isRest || tile === root ? tile.label : places[tile.rows[0]].slice(0, tile.start - 1);
    const lines = [fullName(name), `${duration(tile.cost)}, ${percent(tile.cost, root.cost)} of all`];
    if (tile.rows.length > 1) lines.push(`${count(tile.rows.length)} nodes with a cost`);
    else if (textOf(ops, tile.rows[0])) lines.push(fullName(textOf(ops, tile.rows[0])));
    if (tile.critical) lines.push(`${duration(tile.critical)} on the critical path`);
    return lines.join("<br>");
  }

  function drawTrail(focus) {
    const parts = [];
    for (let at = focus; at; at = at.parent) {
      const button = document.createElement("button");
      button.textContent = short(at.label, 60);
      button.disabled = at === focus;
      button.onclick = () => zoom(at);
      parts.unshift(...(at.parent ? [" / "] : []), button);
    }
    const hint = " (click a scope to open it; the redder, the more of it is on the critical path)";
    document.getElementById("trail").replaceChildren(...parts, focus === root ? hint : "");
  }

  function zoom(focus) {
    shown = [];
    const add = (tile, above, level) => {
      const id = String(shown.length);
      const opens = tile === focus || (level < LEVELS && !tile.isRest && tile.cost >= focus.cost * OPENED);
      const inner = opens ? tilesOf(tile, focus) : [];
      // Plotly adds up the leaves, which rounding then cannot put above their parent.
      shown.push({ tile, id, above, value: inner.length ? 0 : tile.cost });
      inner.forEach((child) => add(child, id, level + 1));
    };
    add(focus, "", 0);
    drawTrail(focus);
    const trace = {
      type: "treemap",
      ids: shown.map(({ id }) => id),
      parents: shown.map(({ above }) => above),
      values: shown.map(({ value }) => value),
      labels: shown.map(({ tile }) => plain(short(tile.label, 40))),
      text: shown.map(({ tile }) => duration(tile.cost)),
      hovertext: shown.map(({ tile }) => describe(tile)),
      hoverinfo: "text",
      textinfo: "label+text",
      pathbar: { visible: false },
      marker: {
        colors: shown.map(({ tile }) => tile.critical / tile.cost),
        colorscale: [[0, "#cfe0f2"], [0.5, "#f6e3cf"], [1, "#f0a07f"]],
        cmin: 0,
        cmax: 1,
        line: { color: "#fff", width: 1 },
        pad: { t: 22, l: 4, r: 4, b: 4 },
      },
    };
    return Plotly.react(treemap, [trace], { font: FONT, margin: { t: 4, l: 0, r: 0, b: 0 } }, CONFIG);
  }

  async function drawScopes() {
    if (!rows.length) return treemap.replaceChildren("No node has a cost.");
    await zoom(root);
    treemap.on("plotly_treemapclick", ({ points: [point] }) => {
      const { tile } = shown[point.id];
      const target = point.id === "0" ? tile.parent : childrenOf(tile).length ? tile : tile.parent;
      if (target) zoom(target);
      return false; // Instead of plotly's own zoom.
    });
  }

  // The nodes of the path end to end, in a lane for each of the costliest scopes.
  function drawPath() {
    const top = (row) => names[row].split("/", 1)[0];
    const totals = new Map();
    for (const row of onPath.keys()) totals.set(top(row), (totals.get(top(row)) ?? 0) + costs[row]);
    const lanes = [...totals].sort((a, b) => b[1] - a[1]).slice(0, LANES).map(([name]) => name);
    const labels = [...lanes.map((name) => plain(short(name, 22))), "(others)"];
    const bars = path.bars.filter(([row]) => costs[row] > 0);
    const unit = timeUnit(path.cost);
    const trace = {
      type: "bar",
      orientation: "h",
      base: bars.map(([, start]) => start / unit.factor),
      x: bars.map(([row]) => costs[row] / unit.factor),
      y: bars.map(([row]) => (lanes.includes(top(row)) ? lanes.indexOf(top(row)) : LANES)),
      width: 0.7,
      hovertext: bars.map(([row]) => `${fullName(withOp(row))}<br>${duration(costs[row])}`),
      hoverinfo: "text",
      marker: { color: "#f0a07f", line: { color: "#c2410c", width: 0.5 } },
    };
    const part = path.bars.length < onPath.size ? `; its ${count(bars.length)} costliest nodes` : "";
    return Plotly.newPlot("path", [trace], {
      font: FONT,
      margin: { t: 4, l: 0, r: 8, b: 40 },
      barmode: "overlay",
      xaxis: { ...GRID, title: { text: `time along the path (${unit.name})${part}` } },
      yaxis: { ...GRID, autorange: "reversed", fixedrange: true, tickvals: [...labels.keys()], ticktext: labels },
    }, CONFIG);
  }

  function drawMemory() {
    const unit = sizeUnit(Math.max(0, ...memory.lines.map((line) => line.peak[1])));
    const ends = memory.lines.map(({ points }) => points.at(-1)[0]);
    const across = memory.measured ? timeUnit(Math.max(...ends)) : { factor: 1 };
    const colours = ["#1d5fa8", "#c2410c", "#2f855a", "#7c3aed", "#b7791f", "#0e7490", "#be185d", "#566273"];
    const traces = memory.lines.flatMap(({ device, points, peak }, index) => {
      const color = colours[index % colours.length];
      const marks = (list) => ({
        type: "scatter",
        name: plain(short(device, 60)),
        legendgroup: String(index),
        x: list.map(([place]) => place / across.factor),
        y: list.map(([, bytes]) => bytes / unit.factor),
        hovertext: list.map(([, bytes, row]) => `${fullName(names[row])}<br>${size(bytes)}`),
        hoverinfo: "text",
      });
      return [
        { ...marks(points), mode: "lines", line: { color, width: 1.5, shape: "hv" } },
        { ...marks([peak]), mode: "markers", marker: { color, size: 8 }, showlegend: false },
      ];
    });
    const part = memory.lines.length < memory.devices ? `; the ${memory.lines.length} highest devices` : "";
    return Plotly.newPlot("memory", traces, {
      font: FONT,
      margin: { t: 4, l: 0, r: 8, b: 40 },
      showlegend: true,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      xaxis: { ...GRID, title: { text: (memory.measured ? `time (${across.name})` : "nodes run") + part } },
      yaxis: { ...GRID, rangemode: "tozero", title: { text: unit.name, standoff: 8 } },
    }, CONFIG);
  }

  if (timeline) drawTimeline(timeline, { names, describe: withOp, duration, timeUnit });
  const drawn = [drawScopes(), path?.bars && drawPath(), memory?.lines.length && drawMemory()];
  Promise.all(drawn).then(() => document.body.setAttribute("data-drawn", ""));
})();
