// Why a revision was made.

/** The causes of a revision that changes only the accepted edits. */
export const AMENDMENTS = ['accept', 'drop', 'expiry'] as const;

/** What made a revision. Those of release 0.1.0 have none. */
export const REVISION_CAUSES = ['change', 'rollback', ...AMENDMENTS] as const;
export type RevisionCause = (typeof REVISION_CAUSES)[number];

export const isAmendment = (cause: RevisionCause | undefined): boolean => AMENDMENTS.some((one) => one === cause);
