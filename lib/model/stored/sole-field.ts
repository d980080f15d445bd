/**
 * The value in a message of Rowkeeper's own that has only this field beside its format. Undefined for any other body,
 * which in the inbox may be no JSON at all. It goes by meaning and not by spelling, since LocalStack's event source
 * mappings parse a body and write it again.
 */
export function soleField(body: string, name: string): unknown {
  // Spares each large message a second parsing.
  if (!body.includes(`"${name}"`)) return undefined;
  try {
    const { format, [name]: value, ...others } = JSON.parse(body);
    return Number.isInteger(format) && Object.keys(others).length === 0 ? value : undefined;
  } catch {
    return undefined;
  }
}
