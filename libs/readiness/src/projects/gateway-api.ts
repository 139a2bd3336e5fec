// From `kubernetes-sigs/gateway-api`: `apis/v1`.
import { allTrue, hasCondition, is, isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

const GROUP = 'gateway.networking.k8s.io';

const anyOf = (list: string, test: string): string =>
  `status.?${list}.orValue([]).exists(item, ${hasCondition('item', test)})`;

const IS_TROUBLE = `(c.status == 'True' ? c.type == 'Conflicted' || c.type == 'PartiallyInvalid'
  : c.type == 'Accepted' || c.type == 'Programmed' || c.type == 'ResolvedRefs')`;

const SHOWS = { bad: ['Conflicted', 'PartiallyInvalid'], good: ['Accepted', 'ResolvedRefs', 'Programmed'] };

// Only a fault in the object's own spec is a failure. A backend, a certificate or a listener may be yet to come.
export const GATEWAY_API: Project = {
  name: 'Gateway API',
  rules: [
    {
      kinds: inGroup(GROUP, 'GatewayClass'),
      failed: isFalse('Accepted', 'Unsupported', 'UnsupportedVersion'),
      ...allTrue('Accepted'),
    },
    {
      kinds: inGroup(GROUP, 'Gateway', 'ListenerSet'),
      failed: isFalse('Accepted', 'Invalid', 'UnsupportedAddress'),
      current: `${isTrue('Programmed')} && !${hasCondition('status', IS_TROUBLE)} && !${anyOf('listeners', IS_TROUBLE)}`,
      shows: { ...SHOWS, within: 'listeners' },
    },
    {
      kinds: inGroup(GROUP, 'HTTPRoute', 'GRPCRoute', 'TCPRoute', 'TLSRoute', 'UDPRoute'),
      failed: anyOf('parents', is('Accepted', 'False', 'UnsupportedValue', 'IncompatibleFilters')),
      // Each parent must have answered. A route that names none never gets a status.
      current: `!${anyOf('parents', IS_TROUBLE)} && cel.bind(accepting,
        status.?parents.orValue([]).map(item, ${hasCondition('item', is('Accepted', 'True'))}, item.parentRef.name),
        !spec.?parentRefs.orValue([]).exists(parent, !(parent.name in accepting)))`,
      shows: { ...SHOWS, within: 'parents', otherwise: 'not every parent has accepted it yet' },
    },
    {
      // It has no status until a route leads to its Service, and that route may be in a later wave.
      kinds: inGroup(GROUP, 'BackendTLSPolicy'),
      failed: anyOf('ancestors', is('Accepted', 'False', 'Invalid')),
      current: `!status.?ancestors.orValue([]).exists(item,
        !${hasCondition('item', is('Accepted', 'True'))} || ${hasCondition('item', IS_TROUBLE)})`,
      shows: { ...SHOWS, within: 'ancestors' },
    },
  ],
};
