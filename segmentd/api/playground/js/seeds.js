// Strokes as a grey PNG of labels. A canvas would blend their edges into labels that nobody drew.

const SIGNATURE = new Uint8Array([137, 80, 78, 71, 13, 10, 26, 10]);
const CRC_TABLE = Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

export async function seedsFile(strokes, { width, height }) {
  const rows = new Uint8Array((width + 1) * height); // Each row starts with its filter: none.
  const stamp = (x, y, radius, label) => {
    for (let row = Math.max(y - radius, 0); row <= Math.min(y + radius, height - 1); row++) {
      const reach = Math.round(Math.sqrt(radius ** 2 - (row - y) ** 2));
      const start = row * (width + 1) + 1;
      rows.fill(label, start + Math.max(x - reach, 0), start + Math.min(x + reach + 1, width));
    }
  };
  for (const { path, radius, label } of strokes) {
    path.forEach(([x, y], index) => {
      const [fromX, fromY] = path[index - 1] ?? [x, y];
      const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / Math.max(radius / 2, 1)) || 1;
      for (let step = 1; step <= steps; step++) {
        const share = step / steps;
        stamp(
          Math.round(fromX + (x - fromX) * share),
          Math.round(fromY + (y - fromY) * share),
          radius,
          label,
        );
      }
    });
  }
  const deflated = new Blob([rows]).stream().pipeThrough(new CompressionStream("deflate"));
  const pixels = new Uint8Array(await new Response(deflated).arrayBuffer());
  const header = new Uint8Array([...bigEndian(width), ...bigEndian(height), 8, 0, 0, 0, 0]);
  const chunks = [chunk("IHDR", header), chunk("IDAT", pixels), chunk("IEND", new Uint8Array())];
  return new File([SIGNATURE, ...chunks], "seeds.png", { type: "image/png" });
}

const bigEndian = (value) => new Uint8Array([value >>> 24, value >>> 16, value >>> 8, value]);

function chunk(type, data) {
  const name = new TextEncoder().encode(type);
  const advance = (crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8);
  return new Blob([
    bigEndian(data.length),
    name,
    data,
    bigEndian(~data.reduce(advance, name.reduce(advance, -1))),
  ]);
}
