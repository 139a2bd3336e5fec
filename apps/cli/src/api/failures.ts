// What a call's failure means for the person who made it.
import { EXIT, Failure } from '../failure';

const REFUSALS = [400, 404, 409, 410, 412, 413, 415, 422];
const CHECK_URL = 'Check --url or PLUMBLINE_URL, and that the service is running.';

const ADVICE: Record<number, string> = {
  401: 'Set PLUMBLINE_TOKEN to a token that is still valid, or unset it and run `plumbline login`.',
  403: 'Ask an owner of the tenant for a token or a grant that may do this. `plumbline whoami` shows what you have.',
  408: 'Nothing was stored. Check the network, and run this again.',
  410: 'Start again from a later time.',
  412: 'Someone else changed it meanwhile. Run this again.',
  429: 'Wait a moment, and run this again.',
  500: "Run this again. If it keeps failing, the service's log has the cause.",
};

function detailOf(body: string): string | undefined {
  try {
    const { detail } = JSON.parse(body) as { detail?: unknown };
    return typeof detail === 'string' ? detail : undefined;
  } catch {
    return undefined;
  }
}

/** The message of most refusals says all that there is to say. */
function adviceFor(status: number, detail: string): string | undefined {
  if (status === 413 && !detail.includes(': '))
    return 'Split it into several compositions, or ask the operator to raise the limit.';
  if (status === 403 && detail.includes("the spec's `namespace`"))
    return 'Give one of your namespaces with -n, and leave cluster-scoped objects to the platform team.';
  if (status !== 404) return ADVICE[status];
  if (detail === 'there is no such tenant') return 'Check --tenant or PLUMBLINE_TENANT.';
  const [, kind] =
    /^there is no such (workspace|composition|blueprint|publication|fleet|token|grant)$/.exec(detail) ?? [];
  return kind && `\`plumbline get ${kind}s\` lists what you can see.`;
}

/** A reply other than success. One without a problem's `detail` came from something else, such as a proxy. */
export class ApiFailure extends Failure {
  readonly isNotFound: boolean;

  constructor(
    readonly status: number,
    body: string,
  ) {
    const detail = detailOf(body);
    const refused = status === 413 || (detail !== undefined && REFUSALS.includes(status));
    super(
      refused ? EXIT.refused : EXIT.unavailable,
      detail ?? `The reply, with status ${status}, is not one of Plumbline's.`,
      detail || refused ? adviceFor(status, detail ?? '') : CHECK_URL,
    );
    this.isNotFound = refused && status === 404;
  }
}

export function unreachable(base: URL, error: unknown): Failure {
  const { code = '', message } = error as NodeJS.ErrnoException;
  const advice = /CERT|SIGNATURE/.test(code) ? 'For a private CA, name its file in NODE_EXTRA_CA_CERTS.' : CHECK_URL;
  return new Failure(EXIT.unavailable, `No answer from ${base.origin}: ${message.trim() || code}.`, advice);
}

/** Whether waiting may help, as it does while a replica restarts. */
export function isPassing(error: unknown): error is Failure {
  if (error instanceof ApiFailure) return error.status >= 500 || error.status === 429;
  return error instanceof Failure && error.exitCode === EXIT.unavailable;
}
