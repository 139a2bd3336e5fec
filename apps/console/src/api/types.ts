// Short names for the types that are generated from the OpenAPI document.
import type { components, operations } from './generated/openapi';

type Schemas = components['schemas'];
type ReplyOf<Name extends keyof operations> = operations[Name]['responses'] extends {
  200: { content: { 'application/json': infer Reply } };
}
  ? Reply
  : never;

export type AcceptedEdit = Schemas['AcceptedEdit'];
export type AllowRule = Schemas['AllowRule'];
export type AcceptedFate = Schemas['AcceptedFate'];
export type Change = Schemas['Change'];
export type Child = Schemas['Child'];
export type ChildRef = Schemas['ChildRef'];
export type Composition = Schemas['CompositionOverview'];
export type CompositionDetail = Schemas['CompositionDetail'];
export type Condition = Schemas['Condition'];
export type DriftRecord = Schemas['DriftRecord'];
export type Fleet = Schemas['FleetSummary'];
export type FleetPlan = Schemas['FleetPlan'];
export type Grant = Schemas['Grant'];
export type HistoryEntry = Schemas['HistoryEntry'];
export type HistoryType = Schemas['HistoryType'];
export type HookRun = Schemas['HookRun'];
export type Pause = Schemas['Pause'];
export type Plan = Schemas['Plan'];
export type PlanItem = Schemas['PlanItem'];
export type Problem = Schemas['Problem'];
export type Publication = Schemas['Publication'];
export type Revision = Schemas['Revision'];
export type Subscription = Schemas['Subscription'];
export type Token = Schemas['Token'];
export type User = Schemas['User'];
export type Workspace = Schemas['Workspace'];

export type Caller = ReplyOf<'whoami'>;
export type Summary = ReplyOf<'getSummary'>;
export type Health = Composition['health'];
export type Member = Fleet['status']['members'][number];
export type Role = Token['role'];

export interface CompositionPath {
  tenant: string;
  workspace: string;
  composition: string;
}

export interface Page<Item> {
  items: Item[];
  nextPageToken?: string;
}
