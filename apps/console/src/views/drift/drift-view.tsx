import type { ReactNode } from 'react';
import { Page } from '../../ui/page';
import { DriftSearch } from './drift-search';

export function DriftView(): ReactNode {
  return (
    <Page title="Drift" lead="Each edit that was made behind Plumbline's back, newest first.">
      <DriftSearch />
    </Page>
  );
}
