// Nothing renews a certificate that is set once, so a plan says when one is due.
import { X509Certificate } from 'node:crypto';
import { firstFew, printPath, shortNameOf, valueAt, type Edit, type Json, type KubeObject } from '@plumbline/model';

const WARNING_MS = 30 * 24 * 3_600_000;
const BEGIN = '-----BEGIN CERTIFICATE-----';
const END = '-----END CERTIFICATE-----';
/** Bounds the work on a bundle of roots. */
const MOST_READ = 10;

/** The certificates in PEM, or in the base64 of that. */
function certificatesIn(value: Json | undefined): X509Certificate[] {
  if (typeof value !== 'string') return [];
  const text = value.includes(BEGIN) ? value : Buffer.from(value, 'base64').toString('latin1');
  const blocks = text.split(BEGIN, MOST_READ + 1).slice(1);
  return blocks.flatMap((block) => {
    try {
      return [new X509Certificate(`${BEGIN}${block.split(END, 1)[0]}${END}`)];
    } catch {
      return [];
    }
  });
}

function concernOf(kept: Json | undefined, fresh: Json | undefined, now: number): string | undefined {
  const certificates = certificatesIn(kept);
  if (!certificates.length) return undefined;
  const end = Math.min(...certificates.map(({ validTo }) => Date.parse(validTo)));
  if (end < now + WARNING_MS) return `${end < now ? 'ended' : 'ends'} on ${new Date(end).toISOString().slice(0, 10)}`;
  const [wanted] = fresh === kept ? [] : certificatesIn(fresh);
  const isForOthers = wanted && wanted.subjectAltName !== certificates[0]!.subjectAltName;
  return isForOthers ? "is for other names than the manifest's" : undefined;
}

export function certificateNote(manifest: KubeObject, kept: Edit[], now = Date.now()): string | undefined {
  const concerns = kept.flatMap(({ path, value }) => {
    const concern = concernOf(value, valueAt(manifest, path), now);
    return concern ? [`the kept certificate at ${printPath(path)} ${concern}`] : [];
  });
  const name = shortNameOf({ kind: manifest.kind, name: manifest.metadata.name });
  return concerns.length ? `${firstFew(concerns, 3)}: \`--rotate ${name}\` takes fresh values` : undefined;
}
