import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { Empty, Loaded } from '../../ui/loaded';

/** What to do in a tenant that has no composition. */
export function FirstSteps(): ReactNode {
  const links = useLinks();
  const query = api.useQuery('get', `${T}/workspaces`, {
    params: { path: { tenant: useTenant() }, query: { pageSize: 1 } },
  });
  return (
    <Loaded query={query}>
      {({ items: [workspace] }) =>
        workspace ? (
          <Empty title="Nothing is declared yet">
            <p>
              Apply your manifests to a workspace. From then on Plumbline keeps them in place, and records every edit.
            </p>
            <Link className="button primary" href={links.apply(workspace.name)}>
              Apply YAML to {workspace.name}
            </Link>
            <p>
              Or run <code>plumbline apply NAME -w {workspace.name} -f manifests.yaml</code>
            </p>
          </Empty>
        ) : (
          <Empty title="There is no workspace yet">
            <p>
              First register a Kubernetes cluster or a kcp workspace, by its kubeconfig. Then apply your manifests to
              it.
            </p>
            <Link className="button primary" href={links.settings()}>
              Register a workspace
            </Link>
          </Empty>
        )
      }
    </Loaded>
  );
}
