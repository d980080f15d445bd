// A geometry is its well-known binary and its SRID, whichever of these forms it comes or goes in.
import { isObject, toValue } from '../../general/json.ts';
import { isBase64 } from './values.ts';

export interface Geometry {
  wkb: Buffer;
  /** 0 for none. */
  srid: number;
  point?: { x: number; y: number };
}

const SRID_BYTES = 4;
const POINT_BYTES = 21;

/** Debezium's `{wkb, srid}`, which for a point also has `x` and `y`. */
export function geometryFromStruct(value: unknown): Geometry | undefined {
  if (!isObject(value) || typeof value.wkb !== 'string' || !isBase64(value.wkb)) return undefined;
  const srid = Number(value.srid ?? 0);
  const point = 'x' in value ? { x: Number(toValue(value.x)), y: Number(toValue(value.y)) } : undefined;
  return srid === srid >>> 0 ? { wkb: Buffer.from(value.wkb, 'base64'), srid, point } : undefined;
}

/** From the bytes that MySQL stores, in base64. */
export function geometryFromStored(base64: string): Geometry | undefined {
  const bytes = Buffer.from(base64, 'base64');
  return bytes.length > SRID_BYTES ? { srid: bytes.readUInt32LE(), wkb: bytes.subarray(SRID_BYTES) } : undefined;
}

export function storedGeometry({ wkb, srid }: Geometry): string {
  const bytes = Buffer.concat([Buffer.alloc(SRID_BYTES), wkb]);
  bytes.writeUInt32LE(srid);
  return bytes.toString('base64');
}

function pointOf({ wkb, point }: Geometry): Geometry['point'] {
  if (point || wkb.length !== POINT_BYTES) return point;
  const isLittleEndian = wkb[0] === 1;
  const view = new DataView(wkb.buffer, wkb.byteOffset, wkb.length);
  if (view.getUint32(1, isLittleEndian) !== 1) return undefined;
  return { x: view.getFloat64(5, isLittleEndian), y: view.getFloat64(13, isLittleEndian) };
}

export const geometryAsJson = (geometry: Geometry) =>
  JSON.stringify({ ...pointOf(geometry), wkb: geometry.wkb.toString('base64'), srid: geometry.srid || null });

/** For PostgreSQL's own `point`. Undefined for any other figure, and for one whose SRID it would lose. */
export function pointLiteral(geometry: Geometry): string | undefined {
  const point = geometry.srid === 0 ? pointOf(geometry) : undefined;
  return point && `(${point.x},${point.y})`;
}

export const postgisText = ({ wkb, srid }: Geometry) => `${srid ? `SRID=${srid};` : ''}${wkb.toString('hex')}`;
