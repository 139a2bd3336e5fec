import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../addresses/links';
import { Page } from '../ui/page';

export function NoSuchPage(): ReactNode {
  return (
    <Page title="There is no such page">
      <p>
        Check the address, or go to <Link href={useLinks().overview}>the overview</Link>.
      </p>
    </Page>
  );
}
