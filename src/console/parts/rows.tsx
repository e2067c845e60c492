import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useCallback, useEffect, useRef } from 'react';

const ROW_ESTIMATE_PX = 40;

export interface Column<Item> {
  name: string;
  /** A CSS grid track. On a phone the cells flow instead. */
  width: string;
  /** On a phone it has a line to itself. */
  isWide?: boolean;
  head?: ReactNode;
  cell: (item: Item) => ReactNode;
}

interface TableProps<Item> {
  label: string;
  items: readonly Item[];
  columns: Column<Item>[];
  keyOf: (item: Item) => string;
  /** Such rows stand out, and the first is brought into view. */
  isMarked?: (item: Item) => boolean;
  /** What a row has below its cells, across the whole table. */
  below?: (item: Item) => ReactNode;
}

/** It draws only the rows in and near its view. */
export function Table<Item>({ label, items, columns, keyOf, isMarked, below }: TableProps<Item>): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  // Heights are remembered by key, so they follow their rows when the order changes.
  const getItemKey = useCallback(
    (index: number) => (items[index] ? keyOf(items[index]) : index),
    [items, keyOf],
  );
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => box.current,
    getItemKey,
    estimateSize: () => ROW_ESTIMATE_PX,
    overscan: 12,
  });
  const firstMarked = isMarked ? items.findIndex(isMarked) : -1;
  useEffect(() => {
    if (firstMarked < 0) return;
    virtualizer.scrollToIndex(firstMarked, { align: 'center' });
    box.current?.focus();
  }, [firstMarked, virtualizer]);

  const style = { gridTemplateColumns: columns.map(({ width }) => `minmax(0, ${width})`).join(' ') };
  const drawn = virtualizer.getVirtualItems();
  function rowOf(item: Item, index: number): ReactNode {
    const more = below?.(item);
    return (
      <div
        key={keyOf(item)}
        ref={virtualizer.measureElement}
        data-index={index}
        role="row"
        aria-rowindex={index + 2}
        aria-current={isMarked?.(item) || undefined}
        style={style}
      >
        {columns.map(({ name, isWide, cell }) => (
          <div key={name} role="cell" className={isWide ? 'wide' : undefined}>
            {cell(item)}
          </div>
        ))}
        {more && (
          <div role="cell" className="wide below">
            {more}
          </div>
        )}
      </div>
    );
  }
  return (
    <div className="table" role="table" aria-label={label} aria-rowcount={items.length + 1}>
      <div className="table-head" role="row" aria-rowindex={1} style={style}>
        {columns.map(({ name, head }) => (
          <div key={name} role="columnheader">
            {head ?? name}
          </div>
        ))}
      </div>
      <div className="rows" ref={box} role="rowgroup" aria-label={label} tabIndex={0}>
        <div style={{ minHeight: virtualizer.getTotalSize(), paddingTop: drawn[0]?.start }}>
          {drawn.map(({ index }) => items[index] && rowOf(items[index], index))}
        </div>
      </div>
    </div>
  );
}
