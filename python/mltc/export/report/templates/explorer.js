// The explorer: what precedes and follows a condition, and the filters of the network and the trajectories.
const form = document.getElementById("filters");
const filters = form.elements;
const stepDetails = document.getElementById("steps");
const network = document.getElementById("network");
for (const view of data.views) {
  view.steps = view.steps.map((values) => Object.fromEntries(data.fields.map((field, index) => [field, values[index]])));
}

const getView = () => data.views[filters.view.value];
const getCondition = () => Number(filters.condition.value);
const getName = (index) => data.conditions[index].name;
const formatStep = (step) => `${getName(step.from)} → ${getName(step.to)}`;
const formatCount = new Intl.NumberFormat("en").format;
const formatDecimal = (digits) => (value) => value.toFixed(digits);
const formatRisk = (risk) => `${(100 * risk).toFixed(1)}%`;

function formatField(step, field, format) {
  const [value, low, high] = ["", "_low", "_high"].map((suffix) => step[field + suffix] ?? null);
  if (value === null) return "–";
  return low === null || high === null ? format(value) : `${format(value)} (${format(low)}–${format(high)})`;
}

const MEASURES = [
  ["Patients", "n_patients", formatCount],
  ["Median years", "median_years", formatDecimal(1)],
  ["Odds ratio (95% CI)", "odds_ratio", formatDecimal(2)],
  ["Rate ratio (95% CI)", "rate_ratio", formatDecimal(2)],
  ["1-year risk", "1_risk", formatRisk],
  ["5-year risk (95% CI)", "5_risk", formatRisk],
  ["10-year risk", "10_risk", formatRisk],
].map(([title, field, format]) => ({ title, field, getText: (step) => formatField(step, field, format) }));

function describeVerdict(step) {
  if (step.exclusion) return `Left out: ${step.exclusion}`;
  if (getView().kind === "transitions") return "Significant";
  return [step.is_inverse ? "Inverse pair" : "Significant pair", step.is_supported && "supported"].filter(Boolean).join(", ");
}

function createStepTable(id, firstColumn) {
  const measures = MEASURES.map(({ title, getText }) => defineColumn(title, getText, true));
  const columns = [firstColumn, ...measures, defineColumn("Verdict", describeVerdict, false)];
  return createTable(document.querySelector(`#${id} table`), id, columns, [], { isPaged: true, isSearchable: false });
}

function fillStepTable(table, steps) {
  table.clear();
  MEASURES.forEach(({ field }, index) => {
    const isVisible = getView().steps.some((step) => step[field] !== null);
    if (table.column(index + 1).visible() !== isVisible) table.column(index + 1).visible(isVisible, false);
  });
  table.rows.add(steps).draw();
}

const SIDES = [
  { id: "after", heading: "After", own: "from", other: "to" },
  { id: "before", heading: "Before", own: "to", other: "from" },
].map((side) => {
  const getText = (step) => getName(step[side.other]);
  const renderButton = (step) =>
    `<button type="button" class="bar${step.is_inverse ? " inverse" : ""}" value="${step[side.other]}"
      style="--share: ${(100 * step.n_patients) / side.largestCount}%">${escapeHtml(getText(step))}</button>`;
  return Object.assign(side, { table: createStepTable(side.id, defineColumn("Condition", getText, false, renderButton)) });
});
const stepTable = createStepTable("steps", defineColumn("Step", formatStep, false));
const { trajectories } = tableContents;
const trajectoryTable =
  trajectories &&
  createTable(document.querySelector("#matching-trajectories table"), "trajectories", trajectories.columns, trajectories.rows);

function describeExclusions(view, steps) {
  const reasons = Map.groupBy(steps.filter((step) => step.exclusion), (step) => step.exclusion);
  const parts = [...reasons].map(([reason, excluded]) => `${excluded.length} ${reason}`);
  const remainder = view.isComplete ? "was not tested" : "was not significant, or not tested";
  const omitted = view.omittedCount ? ` The page omits this stratum’s ${formatCount(view.omittedCount)} smallest significant steps.` : "";
  return `${parts.length ? `Left out: ${parts.join("; ")}. ` : ""}Any other condition ${remainder}.${omitted}`;
}

function renderNeighbors() {
  const view = getView();
  const hasRates = view.steps.some((step) => step.rate_ratio !== null);
  const patientCount = data.conditions[getCondition()].patientCounts[view.stratum];
  document.getElementById("view-summary").textContent = [
    patientCount !== undefined && `${view.stratumName}: ${formatCount(patientCount)} with ${getName(getCondition())}.`,
    view.isPooled && hasRates && "Rate ratios and risks are for all patients, not this stratum.",
  ].filter(Boolean).join(" ");
  document.getElementById("view-note").textContent = [
    "Patients had the two diagnoses in the order shown, and median years is the time between them.",
    view.kind === "pairs" && "The odds ratio is that of having both. An inverse pair is rarer than chance.",
    view.kind === "pairs" && hasRates && "A supported step is also a significant transition.",
    hasRates && "A risk is that of the later condition after a new diagnosis of the earlier one, and is given for significant transitions.",
    `A test needs ${data.minPatients} patients, and a condition that defines the cohort has no transitions.`,
    "These are associations, not causes.",
  ].filter(Boolean).join(" ");
  for (const side of SIDES) {
    const steps = view.steps.filter((step) => step[side.own] === getCondition());
    const listed = steps.filter((step) => filters.showExcluded.checked || !step.exclusion);
    side.largestCount = Math.max(1, ...listed.map((step) => step.n_patients));
    document.querySelector(`#${side.id} h3`).textContent = `${side.heading} ${getName(getCondition())}`;
    document.querySelector(`#${side.id} > .note`).textContent = describeExclusions(view, steps);
    fillStepTable(side.table, listed);
  }
}

// Return the indices of the clusters that the stratum and cluster filters allow.
function selectClusters() {
  const { stratum } = getView();
  const isInView = data.clusters.map((cluster) => stratum === "all" || cluster.stratum === stratum);
  for (const option of filters.cluster.options) option.disabled = option.hidden = isInView[option.value] === false;
  if (filters.cluster.selectedOptions[0].disabled) filters.cluster.value = "";
  const isChosen = (index) => ["", "any", String(index)].includes(filters.cluster.value);
  return new Set([...data.clusters.keys()].filter((index) => isInView[index] && isChosen(index)));
}

let selectedStep = null;
let filteredSteps = [];

function renderNetwork() {
  const [view, condition, clusters] = [getView(), getCondition(), selectClusters()];
  const [system, onlyCondition] = [filters.system.value, filters.onlyCondition.checked];
  const [minPatients, minRatio] = [Number(filters.minPatients.value), Number(filters.minRatio.value)];
  const matchesPath = (patientCount, path) =>
    patientCount >= minPatients &&
    (!onlyCondition || path.includes(condition)) &&
    (!system || path.some((index) => data.conditions[index].system === system));
  const clusterSteps = filters.cluster.value && new Set([...clusters].flatMap((index) => data.clusters[index].steps));
  filteredSteps = view.steps.filter(
    (step) =>
      !step.exclusion &&
      // A significant transition has no ratio if there is no event without exposure.
      (step.rate_ratio ?? (step.is_supported ? Infinity : 0)) >= minRatio &&
      matchesPath(step.n_patients, [step.from, step.to]) &&
      (!clusterSteps || clusterSteps.has(`${step.from}>${step.to}`)),
  );
  if (!filteredSteps.includes(selectedStep)) selectedStep = null;

  const hasCondition = (step) => step.from === condition || step.to === condition;
  const ranked = filteredSteps.toSorted((a, b) => hasCondition(b) - hasCondition(a));
  const shownCount = drawNetwork(network, view.label, ranked, condition, (step) => (selectedStep ? step === selectedStep : hasCondition(step)));
  document.getElementById("network-note").textContent =
    `Shows ${shownCount} of ${formatCount(ranked.length)} matching steps` +
    (shownCount < ranked.length ? ": the chosen condition’s, then the most frequent. " : ". ") +
    (shownCount ? "Select a condition or an arrowhead to see its numbers. Width shows patients." : "") +
    (ranked.some((step) => step.is_inverse) ? " A dashed orange step is inverse: rarer than chance." : "");
  renderSelection(condition);
  renderStepTable();
  trajectoryTable?.search.fixed("filters", (_text, _row, index) => {
    const [cluster, patientCount, ...path] = data.trajectories[index];
    return clusters.has(cluster) && matchesPath(patientCount, path);
  }).draw();
}

// Filling the table is the slowest part of filtering a large study, so it waits until the table is expanded.
function renderStepTable() {
  if (stepDetails.open) fillStepTable(stepTable, filteredSteps);
}

function renderSelection(condition) {
  const countSteps = (end) => filteredSteps.filter((step) => step[end] === condition).length;
  const patientCount = data.conditions[condition].patientCounts[getView().stratum];
  const entries = selectedStep
    ? [...MEASURES.map(({ title, getText }) => [title, getText(selectedStep)]), ["Verdict", describeVerdict(selectedStep)]]
    : [
        ["Body system", data.conditions[condition].system],
        ["Patients", patientCount === undefined ? "–" : formatCount(patientCount)],
        ["Steps from it", countSteps("from")],
        ["Steps to it", countSteps("to")],
      ];
  const items = entries.filter(([, text]) => text !== "–").map(([title, text]) => `<dt>${title}</dt><dd>${escapeHtml(String(text))}</dd>`);
  const heading = escapeHtml(selectedStep ? formatStep(selectedStep) : getName(condition));
  document.getElementById("selection").innerHTML = `<h4>${heading}</h4><dl>${items.join("")}</dl>`;
}

function renderExplorer() {
  selectedStep = null;
  renderNeighbors();
  renderNetwork();
}

function downloadSteps() {
  const quote = (text) => `"${text.replace(/^(?=[=+@\t\r-])/, "'").replaceAll('"', '""')}"`;
  const fields = data.fields.slice(data.fields.indexOf("is_supported"));
  const header = ["stratum", "from_condition", "to_condition", ...fields.map((field) => field.replace(/^(\d+)_risk/, "risk_$1_years"))];
  const rows = filteredSteps.map((step) => [
    ...[getView().stratum, getName(step.from), getName(step.to)].map(quote),
    ...fields.map((field) => step[field]),
  ]);
  const csv = new Blob(["\ufeff", [header, ...rows].join("\r\n")], { type: "text/csv" });
  downloadFile(`${data.isSynthetic ? "synthetic-" : ""}network.csv`, URL.createObjectURL(csv));
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => (["view", "condition", "showExcluded"].includes(target.name) ? renderExplorer() : renderNetwork()));
form.addEventListener("click", ({ target }) => {
  if (!target.matches(".bar")) return;
  // The button is about to be replaced, so keyboard focus moves to its table's heading.
  const heading = target.closest(".neighbors").querySelector("h3");
  filters.condition.value = target.value;
  renderExplorer();
  heading.focus();
});
stepDetails.addEventListener("toggle", renderStepTable);
addEventListener("beforeprint", renderStepTable);
document.getElementById("network-svg").onclick = () => Plotly.downloadImage(network, { format: "svg", filename: "network" });
document.getElementById("network-csv").onclick = downloadSteps;

// After Back, the browser restores the form's values without an input event, just before pageshow.
addEventListener("pageshow", renderExplorer);
addEventListener("pageshow", () => {
  network.on("plotly_click", ({ points: [{ customdata }] }) => {
    if (customdata.step) {
      selectedStep = filteredSteps.find(({ from, to }) => from === customdata.step.from && to === customdata.step.to);
      return renderNetwork();
    }
    filters.condition.value = customdata.index;
    renderExplorer();
  });
}, { once: true });
