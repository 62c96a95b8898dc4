// The robot as three convex solids, at the sizes of its robot file.
//
// A face is { corners, normal, colour, marks }. Its corners run anticlockwise seen from outside,
// and its marks are flat shapes painted on it, each { corners, colour }.

import { add, tilted, yawed } from "./vectors.js";

const BLUE = [34, 139, 230];
const RUBBER = [58, 64, 72];
const WHITE = [248, 249, 250];
const STEEL = [173, 181, 189];
const WHEEL_SIDES = 28;

/** The solids in the odometry frame, from the right wheel to the left one. Each lists its faces. */
export function solids(sizes, pose) {
  const [leftAngle, rightAngle] = pose.wheels;
  const place = (faces, angle) => {
    const turn = (vector) => yawed(tilted(vector, angle), pose.yaw);
    const move = (shape) => ({
      ...shape,
      corners: shape.corners.map((corner) => add(turn(corner), [pose.x, pose.y, sizes.radius])),
    });
    return faces.map((face) => ({
      ...move(face),
      normal: turn(face.normal),
      marks: (face.marks ?? []).map(move),
    }));
  };
  return [
    place(wheel(sizes, -sizes.track / 2), rightAngle),
    place(body(sizes), pose.tilt),
    place(wheel(sizes, sizes.track / 2), leftAngle),
  ];
}

/** The faces of an outline of [x, z] that is drawn out along the axle, from y = right to left. */
function prism(outline, right, left, colour) {
  const at = (y) => outline.map(([x, z]) => [x, y, z]);
  const walls = outline.map(([x, z], index) => {
    const [nextX, nextZ] = outline[(index + 1) % outline.length];
    const length = Math.hypot(nextX - x, nextZ - z);
    return {
      corners: [[x, right, z], [x, left, z], [nextX, left, nextZ], [nextX, right, nextZ]],
      normal: [(nextZ - z) / length, 0, (x - nextX) / length],
      colour,
    };
  });
  const ends = [
    { corners: at(right), normal: [0, -1, 0], colour },
    { corners: at(left).reverse(), normal: [0, 1, 0], colour },
  ];
  return { walls, ends };
}

/** A box that stands on the axle, with a face on its front and an arrow on its top. */
function body({ depth, width, height }) {
  const x = depth / 2;
  const outline = [[x, 0], [x, height], [-x, height], [-x, 0]];
  const { walls, ends } = prism(outline, -width / 2, width / 2, BLUE);
  const onFront = (points) => points.map(([y, z]) => [x, y, z]);
  const level = 0.78 * height;
  const pupil = Math.min(0.055 * width, 0.055 * height);
  walls[0].marks = [
    { corners: onFront(rectangle([0, level], 0.74 * width, 0.24 * height)), colour: WHITE },
    { corners: onFront(circle([0.17 * width, level], pupil)), colour: RUBBER },
    { corners: onFront(circle([-0.17 * width, level], pupil)), colour: RUBBER },
  ];
  const arrow = [[0.42, 0], [-0.36, 0.3], [-0.16, 0], [-0.36, -0.3]];
  const onTop = arrow.map(([ahead, left]) => [ahead * depth, left * width, height]);
  walls[1].marks = [{ corners: onTop, colour: WHITE }];
  return [...walls, ...ends];
}

/** A tyre with a spoke, so that one sees it roll. */
function wheel({ radius, tyre }, y) {
  const { walls, ends } = prism(circle([0, 0], radius), y - tyre / 2, y + tyre / 2, RUBBER);
  for (const end of ends) {
    const onEnd = (points) => points.map(([x, z]) => [x, end.corners[0][1], z]);
    end.marks = [
      { corners: onEnd(circle([0, 0], 0.72 * radius)), colour: STEEL },
      { corners: onEnd(rectangle([0, 0], 1.4 * radius, 0.22 * radius)), colour: WHITE },
      { corners: onEnd(circle([0, 0], 0.17 * radius)), colour: RUBBER },
    ];
  }
  return [...walls, ...ends];
}

export function circle([u, v], radius) {
  return Array.from({ length: WHEEL_SIDES }, (_, index) => {
    const angle = (2 * Math.PI * index) / WHEEL_SIDES;
    return [u + radius * Math.cos(angle), v + radius * Math.sin(angle)];
  });
}

function rectangle([u, v], width, height) {
  const signs = [[1, 1], [-1, 1], [-1, -1], [1, -1]];
  return signs.map(([across, along]) => [u + (across * width) / 2, v + (along * height) / 2]);
}
