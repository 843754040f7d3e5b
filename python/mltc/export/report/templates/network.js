// The interactive network, drawn by Plotly. Conditions are on two facing arcs, one row each, so labels never overlap.
const NETWORK = { width: 760, titleHeight: 44, maxNodes: 56, maxEdges: 140 };
const EDGE_COLORS = { normal: "#8fa0b2", selected: "#1d3f66", inverse: "#c8500a" };

// Keep the first steps that fit the limits on nodes and edges.
function limitSteps(steps) {
  const nodes = new Set();
  const shown = [];
  for (const step of steps) {
    if (shown.length === NETWORK.maxEdges) break;
    if (nodes.size + !nodes.has(step.from) + !nodes.has(step.to) > NETWORK.maxNodes) continue;
    nodes.add(step.from).add(step.to);
    shown.push(step);
  }
  return { nodes: [...nodes].sort((a, b) => a - b), shown };
}

// Each side has a row for each condition, below a heading for its body system.
function layOutRows(nodes) {
  const half = Math.ceil(nodes.length / 2);
  const sides = [nodes.slice(0, half), nodes.slice(half)].map((side) =>
    [...Map.groupBy(side, (index) => data.conditions[index].system)].flatMap(([system, indices]) => [
      { system },
      ...indices.map((index) => ({ index })),
    ]),
  );
  const height = 220 + 12.5 * Math.max(...sides.map((side) => side.length)) + 2 * nodes.length;
  const rows = sides.flatMap((side, isRight) =>
    side.map((row, position) => {
      const fraction = (position + 0.5) / side.length;
      return { ...row, x: (isRight ? 1 : -1) * (145 - 45 * (2 * fraction - 1) ** 2), y: height * fraction };
    }),
  );
  return { rows, height };
}

// Return the point at `t` on a quadratic Bézier curve. Its offset separates the two directions of a pair.
function createCurve(start, end) {
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(dx, dy);
  const bow = start.x * end.x > 0 ? Math.sign(start.x) * Math.min(205, 50 + 0.5 * length) : 0;
  const control = { x: start.x + dx / 2 - (16 * dy) / length - bow, y: start.y + dy / 2 + (16 * dx) / length };
  const interpolate = (axis, t) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  return (t) => ({ x: interpolate("x", t), y: interpolate("y", t) });
}

const createTrace = (points, options) => ({
  x: points.map((point) => point.x),
  y: points.map((point) => point.y),
  hoverinfo: "skip",
  ...options,
});

function createEdgeTraces(steps, positions, isSelected) {
  const largest = Math.max(1, ...steps.map((step) => step.n_patients));
  const edges = steps.map((step) => ({
    step,
    curve: createCurve(positions.get(step.from), positions.get(step.to)),
    color: EDGE_COLORS[step.is_inverse ? "inverse" : isSelected(step) ? "selected" : "normal"],
    opacity: isSelected(step) ? 1 : steps.length > 40 ? 0.45 : 0.8,
    width: Math.ceil((4 * step.n_patients) / largest) || 1,
  }));
  edges.sort((a, b) => a.opacity - b.opacity);
  // One trace for each line style is much faster than one for each edge.
  const lines = [...Map.groupBy(edges, (edge) => [edge.color, edge.opacity, edge.width].join()).values()].map((group) => {
    const [{ color, opacity, width }] = group;
    const points = group.flatMap(({ curve }) => [...Array.from({ length: 17 }, (_, index) => curve(index / 16)), { x: null, y: null }]);
    return createTrace(points, { mode: "lines", opacity, line: { color, width, dash: color === EDGE_COLORS.inverse ? "dash" : "solid" } });
  });
  const getAngle = ({ curve }) => (Math.atan2(curve(0.61).x - curve(0.59).x, curve(0.59).y - curve(0.61).y) * 180) / Math.PI;
  const arrows = createTrace(edges.map(({ curve }) => curve(0.6)), {
    mode: "markers",
    hoverinfo: "text",
    hovertext: edges.map(({ step }) => escapeLabel(formatStep(step))),
    customdata: edges.map(({ step }) => ({ step })),
    marker: {
      symbol: "arrow",
      angle: edges.map(getAngle),
      size: edges.map(({ width }) => 9 + 2 * width),
      color: edges.map(({ color }) => color),
      opacity: edges.map(({ opacity }) => opacity),
      line: { width: 0 },
    },
  });
  return [...lines, arrows];
}

// Plotly interprets tags, entities and TeX in text.
const escapeLabel = (text) => text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
const truncateLabel = (text) => escapeLabel(text.length > 30 ? `${text.slice(0, 29)}…` : text);
const getTextPosition = (row) => (row.x < 0 ? "middle left" : "middle right");

// Draw as many of `steps` as fit, and return their number.
function drawNetwork(element, title, steps, condition, isSelected) {
  const { nodes, shown } = limitSteps(steps);
  const { rows, height } = layOutRows(nodes);
  const [headings, points] = [rows.filter((row) => row.system), rows.filter((row) => !row.system)];
  const conditions = points.map(({ index }) => data.conditions[index]);
  const traces = [
    ...createEdgeTraces(shown, new Map(points.map((point) => [point.index, point])), isSelected),
    createTrace(headings, {
      mode: "text",
      text: headings.map(({ system }) => truncateLabel(system)),
      textposition: headings.map(getTextPosition),
      textfont: { size: 11, color: "#5f6b76", weight: 700 },
    }),
    createTrace(points, {
      mode: "markers+text",
      hoverinfo: "text",
      hovertext: conditions.map(({ name }) => escapeLabel(name)),
      text: conditions.map(({ shortName }) => truncateLabel(shortName)),
      textposition: points.map(getTextPosition),
      customdata: points.map(({ index }) => ({ index })),
      marker: { color: conditions.map(({ color }) => color), size: points.map(({ index }) => (index === condition ? 18 : 11)), opacity: 1 },
    }),
  ];
  const layout = {
    title: { text: escapeLabel(title) + (data.isSynthetic ? " (synthetic data)" : ""), x: 0.015, font: { size: 14, weight: 700 } },
    width: NETWORK.width,
    height: height + NETWORK.titleHeight + 10,
    margin: { l: 0, r: 0, t: NETWORK.titleHeight, b: 10 },
    font: { family: "system-ui, Arial, sans-serif", size: 12, color: "#1f2933" },
    annotations: shown.length ? [] : [{ text: "No significant step matches the filters.", showarrow: false, x: 0, y: height / 2 }],
    showlegend: false,
    hovermode: "closest",
    xaxis: { visible: false, range: [-NETWORK.width / 2, NETWORK.width / 2] },
    yaxis: { visible: false, range: [height, 0], scaleanchor: "x" },
  };
  Plotly.react(element, traces, layout, { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]], doubleClick: "reset" });
  return shown.length;
}
