import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { LISTING, ONCE } from '../../api/cache';
import { api, B, T } from '../../api/client';
import type { Publication } from '../../api/types';
import { Document } from '../../diff/changes';
import { useSeesAll, useTenant } from '../../session/caller';
import { conditionOf, number } from '../../text/names';
import { Badge } from '../../ui/badge';
import { Fold } from '../../ui/fold';
import { List, Paged, usePaging } from '../../ui/list';
import { Empty, Loaded } from '../../ui/loaded';
import { Page, Section, TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { CompositionList } from '../compositions/composition-list';

interface Props {
  path: { tenant: string; blueprint: string };
}

function PublicationState({ publication }: { publication: Publication }): ReactNode {
  const ready = conditionOf(publication, 'Ready');
  if (ready?.status === 'True') return <Badge state="ready" />;
  return (
    <TwoLines below={ready?.message}>
      <Badge
        state={ready?.reason === 'Progressing' ? 'progressing' : ready?.reason === 'Paused' ? 'paused' : 'failed'}
      />
    </TwoLines>
  );
}

function Publications({ path }: Props): ReactNode {
  const links = useLinks();
  const query = api.useQuery(
    'get',
    `${B}/publications`,
    { params: { path, query: usePaging('publications') } },
    LISTING,
  );
  const columns: Column<Publication>[] = [
    { title: 'Workspace', cell: ({ workspace }) => <Link href={links.workspace(workspace)}>{workspace}</Link> },
    { title: 'State', cell: (one) => <PublicationState publication={one} /> },
    {
      title: 'Kind',
      width: 'wide',
      cell: (one) => <TwoLines below={`${one.apiVersion}${one.export ? ', exported' : ''}`}>{one.kind}</TwoLines>,
    },
    { title: 'Version', width: 'fit', cell: ({ version }) => version },
    { title: 'Roots', width: 'fit', cell: ({ status }) => number(status.roots) },
    { title: 'Consumers', width: 'fit', cell: (one) => one.export && number(one.status.consumers) },
  ];
  const empty = (
    <Empty title="It is published nowhere">
      To offer its kind in a workspace, run <code>plumbline blueprint publish {path.blueprint}</code>
    </Empty>
  );
  return (
    <List
      name="publications"
      pageParam="publications"
      query={query}
      columns={columns}
      keyOf={({ workspace }) => workspace}
      empty={empty}
    />
  );
}

function Roots({ path: { tenant, blueprint } }: Props): ReactNode {
  const params = { path: { tenant }, query: { blueprint, order: 'health' as const, ...usePaging('roots') } };
  const query = api.useQuery('get', `${T}/compositions`, { params }, LISTING);
  const empty = (
    <Empty title={useSeesAll() ? 'It has no root' : 'You see no root of it'}>
      A root is an object of the published kind, and becomes a composition.
    </Empty>
  );
  return <CompositionList name="roots" pageParam="roots" query={query} empty={empty} />;
}

function Definition({ path, version }: Props & { version: number }): ReactNode {
  const query = api.useQuery('get', `${B}/versions/{version}`, { params: { path: { ...path, version } } }, ONCE);
  return <Loaded query={query}>{({ definition }) => <Document value={definition} />}</Loaded>;
}

function Versions({ path }: Props): ReactNode {
  const query = api.useQuery('get', `${B}/versions`, { params: { path, query: usePaging('versions') } }, LISTING);
  return (
    <Paged name="versions" pageParam="versions" query={query} empty={<Empty title="It has no version" />}>
      {(versions) => (
        <div className="folds">
          {versions.map(({ version, actor, createdAt }) => (
            <Fold
              key={version}
              summary={
                <>
                  <strong>Version {version}</strong>
                  <span className="muted">
                    by {actor}, <Time at={createdAt} />
                  </span>
                </>
              }
            >
              <Definition path={path} version={version} />
            </Fold>
          ))}
        </div>
      )}
    </Paged>
  );
}

export function BlueprintView({ blueprint }: { blueprint: string }): ReactNode {
  const path = { tenant: useTenant(), blueprint };
  const exists = api.useQuery('get', `${B}/versions`, { params: { path, query: { pageSize: 1 } } });
  return (
    <Page title={blueprint} trail={[['Blueprints', useLinks().blueprints()]]}>
      <Loaded query={exists}>
        {() => (
          <>
            <Section title="Publications">
              <Publications path={path} />
            </Section>
            <Section title="Roots">
              <Roots path={path} />
            </Section>
            <Section title="Versions">
              <Versions path={path} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
