// Decides which addresses a tenant's kubeconfig or grant may make the service connect to.
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import ipaddr from 'ipaddr.js';
import { invalid } from '@plumbline/model';

const REGISTRATION_LOOKUP_MS = 2000;
const HOST_NAME = /^(?=.*[a-z])[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export class AddressGuard {
  private readonly networks: [ipaddr.IPv4 | ipaddr.IPv6, number][] = [];
  private readonly hosts = new Set<string>();
  private readonly allowsPublic: boolean = false;

  constructor(allowedTargets: string) {
    for (const entry of allowedTargets
      .toLowerCase()
      .split(',')
      .map((one) => one.trim())
      .filter(Boolean)) {
      if (entry === 'public') this.allowsPublic = true;
      else if (ipaddr.isValidCIDR(entry)) this.networks.push(ipaddr.parseCIDR(entry));
      else if (isIP(entry)) this.networks.push([ipaddr.parse(entry), isIP(entry) === 4 ? 32 : 128]);
      else if (HOST_NAME.test(entry)) this.hosts.add(entry);
      else throw new Error(`${JSON.stringify(entry)} is not a CIDR, a host name or the word "public"`);
    }
  }

  /** Whether `address`, which `host` resolved to, may be connected to. */
  allows(host: string, address: string): boolean {
    const parsed = ipaddr.process(address);
    if (parsed.range() === 'linkLocal') return false;
    return (
      this.hosts.has(host) ||
      (this.allowsPublic && parsed.range() === 'unicast') ||
      this.networks.some((network) => network[0].kind() === parsed.kind() && parsed.match(network))
    );
  }

  /** The operator has listed this very name. */
  names(host: string): boolean {
    return this.hosts.has(host);
  }

  refusal(host: string): string {
    return `${host} is not an allowed target: the operator lists those in PLUMBLINE_ALLOWED_TARGETS, and link-local addresses never are`;
  }

  /** A name that does not resolve now is accepted: every connect checks again. */
  async checkServer(server: string, field: string): Promise<void> {
    const host = hostOf(new URL(server));
    const resolved = lookup(host, { all: true }).catch(() => []);
    const addresses = await Promise.race([resolved, sleep(REGISTRATION_LOOKUP_MS, [], { ref: false })]);
    if (addresses.length && !addresses.some(({ address }) => this.allows(host, address))) {
      throw invalid(field, this.refusal(host));
    }
  }

  /** Hands a socket only the allowed addresses of a name, so that a changed DNS answer gains nothing. */
  readonly lookup: LookupFunction = (host, options, done) => {
    lookup(host, { ...options, all: true }).then(
      (addresses) => {
        const allowed = addresses.filter(({ address }) => this.allows(host, address));
        if (!allowed[0]) done(new Error(this.refusal(host)), []);
        else if (options.all) done(null, allowed);
        else done(null, allowed[0].address, allowed[0].family);
      },
      (error: NodeJS.ErrnoException) => done(error, []),
    );
  };
}
