import { Fragment, type ReactNode } from 'react';
import { shortened, visible } from '../text/values';

/** A field's path, which breaks between its steps. */
export function FieldPath({ path, length = 2000 }: { path: string; length?: number }): ReactNode {
  const steps = shortened(visible(path), length).split(/(?=[.[])/);
  return (
    <code>
      {steps.map((step, index) => (
        <Fragment key={index}>
          {step}
          <wbr />
        </Fragment>
      ))}
    </code>
  );
}
