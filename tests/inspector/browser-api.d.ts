// What browsers have and TypeScript's own declarations lack.

interface JSON {
  rawJSON?(text: string): unknown;
  isRawJSON?(value: unknown): boolean;
}
