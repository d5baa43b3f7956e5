// Click through one case. Users' text is only ever set as textContent, so it cannot become markup.
"use strict";
const element = (id) => document.getElementById(id);
const steps = JSON.parse(element("steps").textContent);
const chart = document.querySelector("#policy .chart");
const path = [{ node: 0 }]; // The nodes passed, each with the answer that led to it.

function choice([answer, node, unseen]) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = answer;
  button.onclick = () => move(() => path.push({ node, answer, unseen }));
  return button;
}

// As in Policy.next_step: an unseen answer is no evidence, and after a second such test nothing more is claimed.
function chances() {
  const end = path.at(-1).node;
  const unseen = path.flatMap(({ node, unseen }, i) => (unseen ? [{ question: path[i - 1].node, fallback: node }] : []));
  if (!unseen.length) return steps[end].chances;
  const first = steps[unseen[0].question];
  const knownTo = unseen.find(({ question }) => steps[question].test !== first.test)?.question ?? end;
  return first.fallback_chances[knownTo - unseen[0].fallback];
}

function show() {
  const step = steps[path.at(-1).node];
  const answered = path.slice(1).map(({ answer }, i) => `${steps[path[i].node].subject}: ${answer}`);
  element("trail").textContent = answered.join(" → ");
  element("step").textContent = step.heading;
  element("detail").textContent = (step.choices.length ? "" : chances()) + step.detail;
  element("choices").replaceChildren(...step.choices.map(choice));
  element("back").disabled = element("restart").disabled = path.length === 1;

  const passed = new Set(path.map(({ node }) => node));
  const open = new Set(step.choices.map(([, node]) => node));
  for (const part of chart.querySelectorAll("[data-node]")) {
    const node = Number(part.dataset.node);
    part.classList.toggle("passed", path.length > 1 && passed.has(node));
    part.classList.toggle("faded", path.length > 1 && !passed.has(node) && !open.has(node));
  }
}

function move(change) {
  change();
  show();
  chart.querySelector(".card[data-node='" + path.at(-1).node + "']").scrollIntoView({ block: "nearest", inline: "nearest" });
  // The button that had the focus is gone, and the keyboard must not lose its place.
  (element("choices").firstChild ?? element("restart")).focus({ preventScroll: true });
}

element("back").onclick = () => move(() => path.pop());
element("restart").onclick = () => move(() => path.splice(1));
element("walk").hidden = false;
show();
