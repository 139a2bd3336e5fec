import type { ReactNode } from 'react';
import { Page } from '../../ui/page';
import { Tabs } from '../../ui/tabs';
import { Grants } from './grants';
import { Subscriptions } from './subscriptions';
import { Tokens } from './tokens';
import { Workspaces } from './workspaces';

export function SettingsView(): ReactNode {
  return (
    <Page title="Settings">
      <Tabs
        tabs={{ Workspaces: <Workspaces />, Tokens: <Tokens />, Grants: <Grants />, Subscriptions: <Subscriptions /> }}
      />
    </Page>
  );
}
