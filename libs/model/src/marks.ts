// The names that Plumbline writes on a child, and those that users write for Plumbline.

export const FIELD_MANAGER = 'plumbline';
/** The manager of a create by POST, until its fields are made those of an apply by `FIELD_MANAGER`. */
export const CREATE_MANAGER = 'plumbline-create';

export const WORKSPACE_LABEL = 'plumbline.dev/workspace';
export const COMPOSITION_LABEL = 'plumbline.dev/composition';
export const OWNER_ANNOTATION = 'plumbline.dev/owner';
/** On a root that a limited revision has applied: the globs of that limit, with commas between them. */
export const LIMIT_ANNOTATION = 'plumbline.dev/namespaces';

/** On a hook's Job or Pod: the id of its run. */
export const HOOK_RUN_ANNOTATION = 'plumbline.dev/hook-run';
/** Keeps a hook's Job or Pod until its result is stored. */
export const HOOK_FINALIZER = 'plumbline.dev/hook';

export const WAVE_ANNOTATION = 'plumbline.dev/wave';
export const TARGET_ANNOTATION = 'plumbline.dev/target-workspace';
export const HOLD_ANNOTATION = 'plumbline.dev/hold-until';
export const PRUNE_ANNOTATION = 'plumbline.dev/prune';
export const RECREATE_ANNOTATION = 'plumbline.dev/recreate';
