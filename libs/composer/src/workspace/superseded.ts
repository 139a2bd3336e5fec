/**
 * A pass cannot go on, because the lease is lost, or a pause or a revision came first. The composition is then loaded
 * again from Postgres. This is no failure, and is not logged.
 */
export class Superseded extends Error {}
