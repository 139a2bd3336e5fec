// Which view has which address.
import { useIsMutating } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Route, Switch } from 'wouter';
import { SessionGate } from './session/session-gate';
import { CrashGuard } from './shell/crash-guard';
import { NoSuchPage } from './shell/no-such-page';
import { TenantShell } from './shell/tenant-shell';
import { Notices } from './ui/notices';
import { ACTION_KEY } from './ui/use-action';
import { useUnloadWarning } from './ui/use-unload-warning';
import { ApplyView } from './views/apply/apply-view';
import { BlueprintView } from './views/blueprints/blueprint-view';
import { BlueprintsView } from './views/blueprints/blueprints-view';
import { CompositionView } from './views/composition/composition-view';
import { CompositionsView } from './views/compositions/compositions-view';
import { DriftView } from './views/drift/drift-view';
import { RecordView } from './views/drift/record-view';
import { FleetView } from './views/fleets/fleet-view';
import { FleetsView } from './views/fleets/fleets-view';
import { HistoryView } from './views/history/history-view';
import { OverviewView } from './views/overview/overview-view';
import { SettingsView } from './views/settings/settings-view';
import { TenantsView } from './views/tenants/tenants-view';
import { WorkspaceView } from './views/workspace/workspace-view';

function TenantViews(): ReactNode {
  return (
    <Switch>
      <Route path="/t/:tenant" component={OverviewView} />
      <Route path="/t/:tenant/compositions" component={CompositionsView} />
      <Route path="/t/:tenant/w/:workspace">{({ workspace }) => <WorkspaceView workspace={workspace} />}</Route>
      <Route path="/t/:tenant/w/:workspace/apply">{({ workspace }) => <ApplyView workspace={workspace} />}</Route>
      <Route path="/t/:tenant/w/:workspace/c/:composition">
        {({ tenant, workspace, composition }) => <CompositionView path={{ tenant, workspace, composition }} />}
      </Route>
      <Route path="/t/:tenant/w/:workspace/c/:composition/apply">
        {({ workspace, composition }) => <ApplyView workspace={workspace} composition={composition} />}
      </Route>
      <Route path="/t/:tenant/drift" component={DriftView} />
      <Route path="/t/:tenant/drift/:id">{({ id }) => <RecordView id={id} />}</Route>
      <Route path="/t/:tenant/history" component={HistoryView} />
      <Route path="/t/:tenant/fleets" component={FleetsView} />
      <Route path="/t/:tenant/fleets/:fleet">{({ fleet }) => <FleetView fleet={fleet} />}</Route>
      <Route path="/t/:tenant/blueprints" component={BlueprintsView} />
      <Route path="/t/:tenant/blueprints/:blueprint">
        {({ blueprint }) => <BlueprintView blueprint={blueprint} />}
      </Route>
      <Route path="/t/:tenant/settings" component={SettingsView} />
      <Route component={NoSuchPage} />
    </Switch>
  );
}

export function App(): ReactNode {
  // An action may be several calls, of which the last is the write.
  useUnloadWarning(useIsMutating({ mutationKey: ACTION_KEY }) > 0);
  return (
    <CrashGuard>
      <SessionGate>
        <Switch>
          <Route path="/t/:tenant/*?">
            {({ tenant }) => (
              <TenantShell key={tenant} tenant={tenant}>
                <TenantViews />
              </TenantShell>
            )}
          </Route>
          <Route component={TenantsView} />
        </Switch>
      </SessionGate>
      <Notices />
    </CrashGuard>
  );
}
