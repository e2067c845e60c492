import { html, raw } from 'hono/html';
import type { Block, Cell, Document, Stretch } from './document.ts';

type Markup = ReturnType<typeof html>;

const MARKS = { good: '✓', bad: '✗', warn: '?' };

const STYLE = `
:root { color-scheme: light dark; --line: light-dark(#e2e4e9, #2b2f38); --quiet: light-dark(#5b6170, #a0a6b4);
  --good: light-dark(#116b39, #5ed392); --bad: light-dark(#b42318, #ff9187); --warn: light-dark(#8a5a00, #f0c05a); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: break-word;
  background: light-dark(#fff, #15171c); color: light-dark(#1b1e25, #e6e8ed); }
h1 { font-size: 1.6rem; } h2 { font-size: 1.1rem; margin: 2.2rem 0 .5rem; }
.banner { border: 2px dashed var(--warn); color: var(--warn); padding: .5rem .9rem; border-radius: 6px; font-weight: 600; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th { text-align: left; color: var(--quiet); font-weight: 500; }
th, td { padding: .4rem 1rem .4rem 0; border-bottom: 1px solid var(--line); vertical-align: top; }
td:not(:last-child) { white-space: nowrap; } td:last-child { overflow-wrap: anywhere; min-width: 12rem; white-space: pre-line; }
.good { color: var(--good); } .bad { color: var(--bad); font-weight: 600; } .warn { color: var(--warn); }
figure { margin: 0; } figcaption, .ends { color: var(--quiet); font-size: 14px; } .ends { display: flex; justify-content: space-between; }
.plot { position: relative; height: 9rem; border-bottom: 1px solid var(--quiet); }
.plot > div { position: absolute; inset-block: 0; min-width: 2px; display: flex; flex-direction: column; justify-content: end; }
.shaded { background: color-mix(in srgb, var(--good) 14%, transparent); } .plain { background: #3b94c4; }
.hatched { background: repeating-linear-gradient(-45deg, var(--bad) 0 3px, color-mix(in srgb, var(--bad) 35%, transparent) 0 6px); }
@media (width < 48rem) { body { margin-block: 1rem; } tr:first-child, td:empty { display: none; }
  tr { display: block; padding: .5rem 0; border-bottom: 1px solid var(--line); }
  td, td:not(:last-child) { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); padding: 0; border: 0; white-space: pre-line; }
  td::before { content: attr(data-head); color: var(--quiet); font-weight: 400; } }`;

/** One file that runs no script and makes no request. */
export async function toHtml({ title, banner, sections }: Document): Promise<string> {
  const page = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>${title}</title>
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <main>
          ${banner ? html`<p class="banner">${banner}</p>` : ''}
          <h1>${title}</h1>
          ${sections.map(
            ({ heading, blocks }) =>
              html`<h2>${heading}</h2>
                ${blocks.map(render)}`,
          )}
        </main>
      </body>
    </html>`;
  return page.toString();
}

function render(block: Block): Markup {
  switch (block.kind) {
    case 'text':
      return html`<p>${block.text}</p>`;
    case 'chart': {
      const bars = block.bars.map(
        (bar) =>
          html`<div style="${placed(bar)}">
            <div class="hatched" style="height: ${100 * bar.bad}%"></div>
            <div class="plain" style="height: ${100 * bar.plain}%"></div>
          </div>`,
      );
      return html`<figure>
        <div class="plot">
          ${block.shaded && html`<div class="shaded" style="${placed(block.shaded)}"></div>`}${bars}
        </div>
        <div class="ends">${block.ends.map((end) => html`<span>${end}</span>`)}</div>
        <figcaption>${block.caption}</figcaption>
      </figure>`;
    }
    case 'list':
      return html`<ul>
        ${block.items.map((item) => html`<li>${item}</li>`)}
      </ul>`;
    case 'table':
      return html`<div class="scroll" tabindex="0">
        <table>
          <tr>
            ${block.head.map((name) => html`<th>${name}</th>`)}
          </tr>
          ${block.rows.map(
            (cells) =>
              html`<tr>
                ${cells.map((content, column) => cell(content, block.head[column]))}
              </tr>`,
          )}
        </table>
      </div>`;
  }
}

function placed({ left, width }: Stretch): string {
  return `left: ${100 * left}%; width: ${100 * width}%`;
}

/** On a phone a row is a list, in which each cell names its column. */
function cell(content: Cell, head = ''): Markup {
  const [tone, text] =
    typeof content === 'string' ? ['', content] : [content.tone, `${MARKS[content.tone]} ${content.text}`];
  return html`<td data-head="${head}" class="${tone}">${text}</td>`;
}
