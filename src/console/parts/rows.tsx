import { useVirtualizer } from '@tanstack/react-virtual';
import { type HTMLAttributes, type ReactNode, useRef } from 'react';

const ROW_ESTIMATE_PX = 40;

interface RowsProps<Item> {
  label: string;
  items: readonly Item[];
  keyOf: (item: Item, index: number) => string | number;
}

interface WindowProps<Item> extends RowsProps<Item> {
  role: 'list' | 'rowgroup';
  row: (item: Item, index: number) => HTMLAttributes<HTMLDivElement>;
}

/** A scrolling box that draws only the rows in and near its view. */
function RowWindow<Item>({ label, items, keyOf, role, row }: WindowProps<Item>): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_ESTIMATE_PX,
    overscan: 12,
  });
  const drawn = virtualizer.getVirtualItems();
  return (
    <div className="rows" ref={box} role={role} aria-label={label} tabIndex={0}>
      <div style={{ height: virtualizer.getTotalSize(), paddingTop: drawn[0]?.start }}>
        {drawn.map(({ index }) => {
          const item = items[index];
          return (
            item && (
              <div
                key={keyOf(item, index)}
                ref={virtualizer.measureElement}
                data-index={index}
                {...row(item, index)}
              />
            )
          );
        })}
      </div>
    </div>
  );
}

export function List<Item>({
  children,
  ...rows
}: RowsProps<Item> & { children: (item: Item) => ReactNode }): ReactNode {
  const row: WindowProps<Item>['row'] = (item, index) => ({
    role: 'listitem',
    'aria-posinset': index + 1,
    'aria-setsize': rows.items.length,
    children: children(item),
  });
  return <RowWindow {...rows} role="list" row={row} />;
}

export interface Column<Item> {
  name: string;
  /** A CSS grid track. On a phone the cells flow instead. */
  width: string;
  /** On a phone it has a line to itself. */
  isWide?: boolean;
  head?: ReactNode;
  cell: (item: Item) => ReactNode;
}

export function Table<Item>({ columns, ...rows }: RowsProps<Item> & { columns: Column<Item>[] }): ReactNode {
  const style = { gridTemplateColumns: columns.map(({ width }) => `minmax(0, ${width})`).join(' ') };
  const row: WindowProps<Item>['row'] = (item, index) => ({
    role: 'row',
    'aria-rowindex': index + 2,
    style,
    children: columns.map(({ name, isWide, cell }) => (
      <div key={name} role="cell" className={isWide ? 'wide' : undefined}>
        {cell(item)}
      </div>
    )),
  });
  return (
    <div className="table" role="table" aria-label={rows.label} aria-rowcount={rows.items.length + 1}>
      <div className="table-head" role="row" aria-rowindex={1} style={style}>
        {columns.map(({ name, head }) => (
          <div key={name} role="columnheader">
            {head ?? name}
          </div>
        ))}
      </div>
      <RowWindow {...rows} role="rowgroup" row={row} />
    </div>
  );
}

export function Filter({ label, onChange }: { label: string; onChange: (text: string) => void }): ReactNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      onChange={({ target }) => onChange(target.value.trim().toLowerCase())}
    />
  );
}
