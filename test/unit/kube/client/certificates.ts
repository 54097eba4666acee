import { generateKeyPairSync, sign } from 'node:crypto';

function der(tag, ...parts) {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}
const sequence = (...parts) => der(0x30, ...parts);
const objectId = (hex) => der(0x06, Buffer.from(hex, 'hex'));
const ECDSA_WITH_SHA256 = sequence(objectId('2a8648ce3d040302'));
const COMMON_NAME = objectId('550403');

const nameOf = (commonName) => sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(commonName)))));
const extension = (id, ...value) => sequence(objectId(id), der(0x04, sequence(...value)));
const IS_CA = extension('551d13', der(0x01, Buffer.from([0xff])));
const VERSION_3 = der(0xa0, der(0x02, Buffer.from([2])));

export const selfSigned = (commonName) => certificate(commonName);

/** A server's certificate, the intermediate CA that signed it, and another CA of the same root. */
export function signedByIntermediate(commonName) {
  const root = certificate('root');
  const intermediate = certificate('intermediate', root);
  return {
    tls: certificate(commonName, intermediate),
    ca: intermediate.cert,
    otherCa: certificate('other', root).cert,
  };
}

/** Valid for its name and for 127.0.0.1. Node can sign a certificate but has no call to make one. */
function certificate(commonName, issuer?) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = nameOf(commonName);
  const hosts = extension('551d11', der(0x82, Buffer.from(commonName)), der(0x87, Buffer.from([127, 0, 0, 1])));
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));
  const serial = der(0x02, Buffer.from([1]));
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  const body = sequence(
    VERSION_3,
    serial,
    ECDSA_WITH_SHA256,
    nameOf(issuer?.commonName ?? commonName),
    validity,
    name,
    spki,
    der(0xa3, sequence(IS_CA, hosts)),
  );
  const signature = der(0x03, Buffer.from([0]), sign('sha256', body, issuer?.key ?? privateKey));
  const base64 = sequence(body, ECDSA_WITH_SHA256, signature).toString('base64');
  return {
    commonName,
    cert: `-----BEGIN CERTIFICATE-----\n${base64.match(/.{1,64}/g).join('\n')}\n-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
}

/** An OIDC token that expires at this many seconds after the epoch. Clients do not check its signature. */
export const idToken = (exp) =>
  [{ alg: 'none' }, { exp }, 'signature']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
