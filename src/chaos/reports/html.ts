import { html, raw } from 'hono/html';
import { describeSchedule } from '../schedule.ts';
import type { Exploration, Violation } from '../search/exploration.ts';
import type { StoryLine } from '../story.ts';
import { coverageOf, extentOf } from './coverage.ts';

type Markup = ReturnType<typeof html>;

const LANE_PX = 230;
const ROW_PX = 54;
const HEAD_PX = 44;
const MAX_ROWS = 200;

const STYLE = `
:root { color-scheme: light dark; --ink: #1c2128; --faint: #69727d; --paper: #fff; --bad: #c4291c; --good: #19713a }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ee; --faint: #98a2ad; --paper: #12161b; --bad: #ff8d80; --good: #5fd185 } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-top: 1px solid var(--faint); padding-top: 1rem } .fail { color: var(--bad) } .pass { color: var(--good) }
figure { margin: 0; overflow-x: auto }
svg text { font: 13px ui-monospace, monospace; fill: currentColor; paint-order: stroke; stroke: var(--paper); stroke-width: 5px }
svg path { stroke: currentColor; fill: none; stroke-width: 1.5 } .lane text { font-weight: bold; text-anchor: middle }
.lane path { stroke: var(--faint); stroke-dasharray: 3 4; stroke-width: 1 } .aside { color: var(--faint) }`;

/** One page with no script and no outside resource. Each finding is drawn as a sequence diagram. */
export async function toHtml(scenarios: readonly Exploration[]): Promise<string> {
  const page = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>Firebreak fault search</title>
        <style>
          ${raw(STYLE)}
        </style>
      </head>
      <body>
        <h1>Fault search</h1>
        ${scenarios.map(sectionOf)}
      </body>
    </html>`;
  return page.toString();
}

function sectionOf(result: Exploration): Markup {
  const { name, verdict, reason, violations } = result;
  const notes = verdict === 'pass' ? coverageOf(result) : reason ? [reason] : [];
  return html`<section>
    <h2>${name}: <span class="${verdict}">${verdict}</span>${verdict === 'pass' ? extentOf(result) : ''}</h2>
    ${notes.map((note) => html`<p>${note}</p>`)} ${violations.map(findingOf)}
  </section>`;
}

function findingOf({ invariant, schedule, advice, sequence }: Violation): Markup {
  const rows = sequence.slice(0, MAX_ROWS);
  const pods = [...new Set(rows.map(({ pod }) => pod))];
  const services = [...new Set(rows.map(({ service }) => service).filter(Boolean))];
  const xAt = (lane: number): number => 60 + lane * LANE_PX;
  const height = HEAD_PX + rows.length * ROW_PX + 10;
  const lanes = [...pods, ...services].map(
    (name, lane) =>
      html`<g class="lane"
        ><text x="${xAt(lane)}" y="16">${name}</text><path d="M${xAt(lane)} 26V${height}"
      /></g>`,
  );
  const arrows = rows.map((line, row) => {
    const from = xAt(pods.indexOf(line.pod));
    const to = line.service ? xAt(pods.length + services.indexOf(line.service)) : undefined;
    return arrowOf(line, from, to, HEAD_PX + row * ROW_PX + 20);
  });
  const width = Math.max(xAt(lanes.length), xAt(pods.length) + 520);
  return html`<h3>${invariant}</h3>
    <p>With ${describeSchedule(schedule)}.</p>
    <figure>
      <svg role="img" aria-label="The calls of this run, in order" width="${width}" height="${height}">
        ${lanes}${arrows}
      </svg>
    </figure>
    ${sequence.length > rows.length && html`<p>${sequence.length - rows.length} later calls are not drawn.</p>`}
    <p><strong>${advice}</strong></p>`;
}

function arrowOf(
  { call, identity, outcome, fault, isAside }: StoryLine,
  from: number,
  to: number | undefined,
  y: number,
): Markup {
  const tone = fault || /again|after the halt/.test(outcome) ? 'fail' : isAside ? 'aside' : '';
  const shape =
    to === undefined ? `M${from - 6} ${y - 6}l12 12m0 -12l-12 12` : `M${from} ${y}H${to}m-8 -5l8 5l-8 5`;
  return html`<g class="${tone}">
    <path d="${shape}" />
    <text x="${from + 12}" y="${y - 7}">${call} ${identity}</text>
    <text x="${from + 12}" y="${y + 17}">${isAside ? '' : outcome}${fault ? ` ← ${fault}` : ''}</text>
  </g>`;
}
