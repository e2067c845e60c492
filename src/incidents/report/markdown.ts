import { type Block, type Cell, type Document, textOf } from './document.ts';

export function toMarkdown({ title, banner, sections }: Document): string {
  const parts = [
    `# ${escape(title)}`,
    ...(banner ? [`> **${escape(banner)}**`] : []),
    ...sections.flatMap(({ heading, blocks }) => [`## ${escape(heading)}`, ...blocks.map(render)]),
  ];
  return `${parts.join('\n\n')}\n`;
}

function render(block: Block): string {
  switch (block.kind) {
    case 'text':
      return escape(block.text);
    case 'chart':
      return escape(block.caption);
    case 'list':
      return block.items.map((item) => `- ${escape(item)}`).join('\n');
    case 'table':
      return [row(block.head), `|${' --- |'.repeat(block.head.length)}`, ...block.rows.map(row)].join('\n');
  }
}

function row(cells: Cell[]): string {
  return `| ${cells.map((cell) => textOf(cell).split(/\r?\n/).map(escape).join('<br>')).join(' | ')} |`;
}

/** One line that can start no tag, link, mention, emphasis or cell. */
function escape(text: string): string {
  return text
    .replaceAll(/\p{Cc}+/gu, ' ')
    .replaceAll(/[\\`*_[\]|~#$@]|:(?=\/\/)|(?<=www)\./g, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}
