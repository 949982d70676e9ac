// A colour for each label. Marks use those from 1 on.

const FIRST = [
  [58, 66, 82],
  [0, 200, 150],
  [255, 105, 60],
  [90, 160, 255],
  [255, 215, 60],
  [215, 120, 220],
  [150, 225, 245],
  [170, 110, 60],
  [245, 245, 240],
];
const GOLDEN_ANGLE = 2.39996;

export function labelColor(label) {
  const level = 120 + 30 * (label % 3);
  return (
    FIRST[label] ??
    [0, 2.1, 4.2].map((phase) => Math.round(level + 70 * Math.cos(label * GOLDEN_ANGLE + phase)))
  );
}
