import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';

const ALGORITHM = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const KEY_ENTRY = /^([\w.-]{1,32}):([A-Za-z0-9+/]{43}=?)$/;

/** Stored data cannot be opened with the keys in the settings. */
export class KeyError extends Error {}

/**
 * AES-256-GCM under named keys. A sealed value is: one byte with the length of the key's id, that id, the nonce, the
 * ciphertext and the tag. Its context is authenticated too, so a value cannot be moved to another row.
 */
export class Cipher {
  readonly sealingKeyId: string;
  readonly #keys = new Map<string, Buffer>();

  /** `keys` is a comma-separated list of `id:base64`. The first key seals, and all of them open. */
  constructor(keys: string) {
    for (const [index, entry] of keys.split(',').entries()) {
      const [, id, key] = KEY_ENTRY.exec(entry.trim()) ?? [];
      if (!id || !key) {
        throw new Error(
          `key ${index + 1} must be an id, a colon and 32 bytes in base64: k1:$(openssl rand -base64 32)`,
        );
      }
      if (this.#keys.has(id)) throw new Error(`two keys have the id "${id}"`);
      this.#keys.set(id, Buffer.from(key, 'base64'));
    }
    this.sealingKeyId = [...this.#keys.keys()][0]!;
  }

  seal(plain: Uint8Array, context: string): Buffer<ArrayBuffer> {
    const id = this.sealingKeyId;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, this.#keys.get(id)!, nonce).setAAD(Buffer.from(context));
    const body = [cipher.update(plain), cipher.final()];
    return Buffer.concat([Buffer.of(id.length), Buffer.from(id), nonce, ...body, cipher.getAuthTag()]);
  }

  open(sealed: Uint8Array, context: string): Buffer {
    const nonceAt = 1 + (sealed[0] ?? 0);
    const bodyAt = nonceAt + NONCE_BYTES;
    const id = Buffer.from(sealed.subarray(1, nonceAt)).toString();
    const key = this.#keys.get(id);
    if (!key) throw new KeyError(`stored data is sealed with the key "${id}", which PLUMBLINE_ENCRYPTION_KEYS lacks`);
    try {
      const nonce = sealed.subarray(nonceAt, bodyAt);
      const decipher = createDecipheriv(ALGORITHM, key, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
      const plain = decipher.update(sealed.subarray(bodyAt, -TAG_BYTES));
      decipher.final();
      return plain;
    } catch {
      throw new KeyError(
        `the key "${id}" in PLUMBLINE_ENCRYPTION_KEYS does not open ${context}: it is the wrong key, or the data is damaged`,
      );
    }
  }
}
