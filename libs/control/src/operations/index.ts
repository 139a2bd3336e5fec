import * as accepted from './accepted';
import * as auditEvents from './audit-events';
import * as blueprints from './blueprints';
import * as childHistory from './child-history';
import * as compositionParts from './composition-parts';
import * as compositions from './compositions';
import * as drift from './drift';
import * as fleetRevisions from './fleet-revisions';
import * as fleets from './fleets';
import * as grants from './grants';
import * as history from './history';
import * as overview from './overview';
import * as pauses from './pauses';
import * as prunes from './prunes';
import * as publications from './publications';
import * as revisions from './revisions';
import * as sessions from './sessions';
import * as signIn from './sign-in';
import * as subscriptions from './subscriptions';
import * as tenants from './tenants';
import * as tokenExchange from './token-exchange';
import * as tokens from './tokens';
import * as workspaces from './workspaces';

/** Every operation, by its name. */
export const operations = {
  ...signIn,
  ...sessions,
  ...tenants,
  ...tokens,
  ...grants,
  ...tokenExchange,
  ...workspaces,
  ...compositions,
  ...compositionParts,
  ...revisions,
  ...accepted,
  ...overview,
  ...pauses,
  ...prunes,
  ...drift,
  ...history,
  ...childHistory,
  ...subscriptions,
  ...auditEvents,
  ...blueprints,
  ...publications,
  ...fleets,
  ...fleetRevisions,
};
