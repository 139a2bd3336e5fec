import { ChevronsUpDown, Menu, X } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { linksOf } from '../addresses/links';
import { api, T } from '../api/client';
import { isPassing } from '../api/failures';
import icon from '../icon.svg';
import { useLiveness } from '../live/use-liveness';
import { TenantContext, useCaller } from '../session/caller';
import { roleIn } from '../session/rights';
import { SignOutButton } from '../session/sign-out-button';
import { Failure } from '../ui/callout';
import { Cover } from './cover';
import { CrashGuard } from './crash-guard';
import { LivenessSign, StalenessWarning } from './liveness-sign';
import { Navigation } from './navigation';

interface Props {
  tenant: string;
  children: ReactNode;
}

function Frame({ tenant, children }: Props): ReactNode {
  const caller = useCaller();
  const liveness = useLiveness(tenant);
  const [location] = useLocation();
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const shownLocation = useRef(location);

  // As after a page load, the keyboard and a screen reader go on from the top of the new view.
  useEffect(() => {
    if (shownLocation.current !== location) main.current?.focus({ preventScroll: true });
    shownLocation.current = location;
  }, [location]);

  // The browser puts the scroll position back on the way back. A view that is gone to starts at its top.
  useEffect(() => {
    const onPush = (): void => {
      setMenuOpen(false);
      if (window.location.pathname !== location) scrollTo(0, 0);
    };
    addEventListener('pushState', onPush);
    return () => removeEventListener('pushState', onPush);
  }, [location]);

  return (
    <div className="shell">
      <header className="sidebar" data-open={isMenuOpen}>
        <button className="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div className="brand">
          <Link href={linksOf(tenant).overview}>
            <img src={icon} alt="" width={22} height={22} /> Plumbline
          </Link>
          <LivenessSign liveness={liveness} />
          <button
            className="button quiet menu-button"
            aria-label="Menu"
            aria-expanded={isMenuOpen}
            onClick={() => setMenuOpen(!isMenuOpen)}
          >
            {isMenuOpen ? <X /> : <Menu />}
          </button>
        </div>
        <div className="menu">
          <Link className="tenant" href="/?choose=tenant" aria-label={`Tenant ${tenant}: choose another`}>
            <span>{tenant}</span> <ChevronsUpDown />
          </Link>
          <Navigation />
          <div className="account">
            <p>
              <strong>{caller.name}</strong>
              <small>{caller.admin ? 'all tenants' : roleIn(caller, tenant)}</small>
            </p>
            <SignOutButton />
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <div className="staleness">
          <StalenessWarning liveness={liveness} />
        </div>
        <CrashGuard key={location}>{children}</CrashGuard>
      </main>
    </div>
  );
}

/** The frame around a tenant's views. Each address gets a view of its own, so nothing of one subject stays for the next. */
export function TenantShell({ tenant, children }: Props): ReactNode {
  const { error } = api.useQuery('get', T, { params: { path: { tenant } } });
  const [refusal, setRefusal] = useState<unknown>();
  if (error && !isPassing(error) && refusal === undefined) setRefusal(error);
  if (refusal) {
    return (
      <Cover title={`Tenant ${tenant}`}>
        <Failure error={refusal} />
        <Link className="button" href="/?choose=tenant">
          Choose a tenant
        </Link>
      </Cover>
    );
  }
  return (
    <TenantContext value={tenant}>
      <Frame tenant={tenant}>{children}</Frame>
    </TenantContext>
  );
}
