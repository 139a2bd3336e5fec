// Decides which addresses a tenant's kubeconfig, grant or subscription may make the service connect to.
import type { LookupAddress, LookupOptions } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import ipaddr from 'ipaddr.js';
import { invalid } from '@plumbline/model';

const REGISTRATION_LOOKUP_MS = 2000;
const HOST_NAME = /^(?=.*[a-z])[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

/**
 * `::/96` without the loopback `::1`. It is an obsolete spelling of IPv4 addresses, which a system may still tunnel to.
 * ipaddr.js reads `::1.2.3.4` as a mapped address, so it cannot tell.
 */
const IPV4_COMPATIBLE = new BlockList();
IPV4_COMPATIBLE.addAddress('::', 'ipv6');
IPV4_COMPATIBLE.addRange('::2', '::ffff:ffff', 'ipv6');

export type Resolver = (host: string, options?: LookupOptions) => Promise<LookupAddress[]>;

export const systemResolver: Resolver = (host, options) => lookup(host, { ...options, all: true });

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export class AddressGuard {
  private readonly entries: string[];
  private readonly networks: [ipaddr.IPv4 | ipaddr.IPv6, number][] = [];
  private readonly hosts = new Set<string>();
  private readonly allowsPublic: boolean = false;

  /** `allowed` is the value of the setting, whose name is for refusals. */
  constructor(
    allowed: string,
    private readonly setting = 'PLUMBLINE_ALLOWED_TARGETS',
    private readonly resolve = systemResolver,
  ) {
    this.entries = allowed.split(',').flatMap((entry) => entry.trim().toLowerCase() || []);
    for (const entry of this.entries) {
      if (entry === 'public') this.allowsPublic = true;
      else if (ipaddr.isValidCIDR(entry)) this.networks.push(ipaddr.parseCIDR(entry));
      else if (isIP(entry)) this.networks.push([ipaddr.parse(entry), isIP(entry) === 4 ? 32 : 128]);
      else if (HOST_NAME.test(entry)) this.hosts.add(entry);
      else throw new Error(`${JSON.stringify(entry)} is not a CIDR, a host name or the word "public"`);
    }
  }

  /** A guard for only what the operator has listed beside `public`. */
  withoutPublic(): AddressGuard {
    return new AddressGuard(this.entries.filter((entry) => entry !== 'public').join(), this.setting, this.resolve);
  }

  /** Whether `address`, which `host` resolved to, may be connected to. */
  allows(host: string, address: string): boolean {
    const parsed = ipaddr.process(address);
    if (parsed.range() === 'linkLocal' || (isIP(address) === 6 && IPV4_COMPATIBLE.check(address, 'ipv6'))) return false;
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
    return `${host} is not an allowed target: the operator lists those in ${this.setting}, and link-local addresses never are`;
  }

  /** Whether the host has an allowed address now. Undefined where it does not resolve. */
  async allowsNow(host: string): Promise<boolean | undefined> {
    if (isIP(host)) return this.allows(host, host);
    const resolved = this.resolve(host).catch(() => []);
    const addresses = await Promise.race([resolved, sleep(REGISTRATION_LOOKUP_MS, [], { ref: false })]);
    return addresses.length ? addresses.some(({ address }) => this.allows(host, address)) : undefined;
  }

  /** A name that does not resolve now is accepted: every connect checks again. */
  async checkServer(server: string, field: string): Promise<void> {
    const host = hostOf(new URL(server));
    if ((await this.allowsNow(host)) === false) throw invalid(field, this.refusal(host));
  }

  /** Call it before a connect. A socket asks `lookup` about no host that is an address already. */
  refusesLiteral(host: string): boolean {
    return isIP(host) !== 0 && !this.allows(host, host);
  }

  checkLiteral(url: URL): void {
    const host = hostOf(url);
    if (this.refusesLiteral(host)) throw new Error(this.refusal(host));
  }

  /** Hands a socket only the allowed addresses of a name, so that a changed DNS answer gains nothing. */
  readonly lookup: LookupFunction = (host, options, done) => {
    this.resolve(host, options).then(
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
