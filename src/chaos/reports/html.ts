import { html, raw } from 'hono/html';
import { describeSchedule } from '../schedule.ts';
import type { Exploration, Violation } from '../search/exploration.ts';
import { coverageOf, extentOf } from './coverage.ts';
import { diagramOf } from './diagram.ts';
import { howToRunAgain } from './text.ts';

type Markup = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --ink: #1c2128; --faint: #69727d; --paper: #fff; --bad: #c4291c; --good: #19713a }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ee; --faint: #98a2ad; --paper: #12161b; --bad: #ff8d80; --good: #5fd185 } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { border-top: 1px solid var(--faint); padding-top: 1rem } .fail { color: var(--bad) } .pass { color: var(--good) }
figure { margin: 0; overflow-x: auto }
svg text { font: 13px ui-monospace, monospace; fill: currentColor; paint-order: stroke; stroke: var(--paper); stroke-width: 5px }
svg path { stroke: currentColor; fill: none; stroke-width: 1.5 } .lane text { font-weight: bold }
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
        <main>
          <h1>Fault search</h1>
          ${scenarios.map(sectionOf)}
        </main>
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

function findingOf(violation: Violation): Markup {
  const { invariant, schedule, advice, sequence } = violation;
  const { width, height, marks, leftOut } = diagramOf(sequence);
  const drawn = marks.map(
    ({ kind, path, labels }) =>
      html`<g class="${kind}"
        ><path
          d="${path}"
        />${labels.map(({ x, y, text }) => html`<text x="${x}" y="${y}">${text}</text>`)}</g
      >`,
  );
  return html`<h3>${invariant}</h3>
    <p>With ${describeSchedule(schedule)}.</p>
    <figure tabindex="0">
      <svg role="img" aria-label="The calls of this run, in order" width="${width}" height="${height}">
        ${drawn}
      </svg>
    </figure>
    ${leftOut > 0 && html`<p>${leftOut} later calls are not drawn.</p>`}
    <p><strong>${advice}</strong></p>
    <p><code>${howToRunAgain(violation)}</code></p>`;
}
