import type { ReactNode } from 'react';
import { Page } from '../../ui/page';
import { FirstSteps } from '../overview/first-steps';
import { CompositionSearch } from './composition-search';

export function CompositionsView(): ReactNode {
  return (
    <Page title="Compositions" lead="What is declared in each workspace, worst first.">
      <CompositionSearch empty={<FirstSteps />} />
    </Page>
  );
}
