/** The start of a long text, on one line, for a message. */
export function excerpt(text: string): string {
  return (text.length > 120 ? `${text.slice(0, 119)}…` : text).replace(/\s+/g, ' ').toWellFormed();
}
