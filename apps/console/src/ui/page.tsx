// The parts that a view is laid out with.
import { Fragment, useEffect, useId, type ReactNode } from 'react';
import { Link } from 'wouter';
import { prose } from '../text/values';

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = title.includes('Plumbline') ? title : `${title} · Plumbline`;
  }, [title]);
}

interface PageProps {
  title: string;
  /** The way here, as pairs of a name and an address. */
  trail?: [string, string][];
  badge?: ReactNode;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, trail, badge, lead, actions, children }: PageProps): ReactNode {
  useTitle(title);
  return (
    <div className="page">
      <div className="page-head">
        <div>
          {trail && (
            <nav className="trail" aria-label="Breadcrumb">
              {trail.map(([name, href]) => (
                <Fragment key={href}>
                  <Link href={href}>{name}</Link> <span aria-hidden>/</span>
                </Fragment>
              ))}
            </nav>
          )}
          <div className="page-title">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <div className="section-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Names with their values. One without a value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => Boolean(value) || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A cell of two lines, the second in a lower voice. */
export function TwoLines({ children, below }: { children: ReactNode; below: ReactNode }): ReactNode {
  return (
    <div>
      {children}
      {below && <small className="below">{typeof below === 'string' ? prose(below) : below}</small>}
    </div>
  );
}
