import { Fragment, type ReactNode } from 'react';

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** A column is as wide as its content, up to a bound. `fit` has no bound, `wide` takes the rest, and `buttons` shows no title. */
  width?: 'fit' | 'wide' | 'buttons';
}

export interface TableProps<Row> {
  name: string;
  columns: Column<Row>[];
  keyOf(row: Row): string | number;
  /** The heading of the rows that go together. */
  groupOf?(row: Row): string;
}

/** On a narrow screen each row becomes a card, whose cells bear their titles. */
export function Table<Row>({ name, columns, rows, keyOf, groupOf }: TableProps<Row> & { rows: Row[] }): ReactNode {
  const groups = rows.map((row) => groupOf?.(row));
  return (
    <table className="table" aria-label={name}>
      <thead>
        <tr>
          {columns.map(({ title, width }) => (
            <th key={title} scope="col" className={width}>
              <span>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <Fragment key={keyOf(row)}>
            {groups[index] && groups[index] !== groups[index - 1] && (
              <tr className="group">
                <td colSpan={columns.length}>{groups[index]}</td>
              </tr>
            )}
            <tr>
              {columns.map(({ title, cell, width }) => (
                <td key={title} className={width} data-title={title}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          </Fragment>
        ))}
      </tbody>
    </table>
  );
}
