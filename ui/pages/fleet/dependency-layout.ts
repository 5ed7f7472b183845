interface Dependent {
  readonly name: string;
  readonly dependsOn: readonly string[];
  readonly neededBy: readonly string[];
}

export const BOX = { width: 168, height: 50, across: 236, down: 66 };

export interface Layout<Service> {
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly { readonly service: Service; readonly x: number; readonly y: number }[];
  readonly arrows: readonly string[];
}

/** Each service stands to the left of all that it needs. The site's check has refused cycles. */
export function layOut<Service extends Dependent>(services: readonly Service[]): Layout<Service> {
  const linked = new Map(
    services.filter((one) => one.dependsOn.length + one.neededBy.length > 0).map((one) => [one.name, one]),
  );
  const columns = new Map<string, number>();
  const columnOf = (name: string): number => {
    if (!columns.has(name)) columns.set(name, Math.max(-1, ...linked.get(name)!.neededBy.map(columnOf)) + 1);
    return columns.get(name)!;
  };
  const filled: number[] = [];
  const boxes = new Map(
    Array.from(linked, ([name, service]) => {
      const column = columnOf(name);
      filled[column] = (filled[column] ?? 0) + 1;
      return [name, { service, x: 1 + column * BOX.across, y: 1 + (filled[column] - 1) * BOX.down }];
    }),
  );
  const arrows = [...boxes.values()].flatMap((from) =>
    from.service.dependsOn.map((name) => {
      const to = boxes.get(name)!;
      const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x - 3, to.y + BOX.height / 2];
      return `M${x1} ${y1}C${x1 + 36} ${y1} ${x2 - 36} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`;
    }),
  );
  return {
    width: (filled.length - 1) * BOX.across + BOX.width + 2,
    height: (Math.max(...filled) - 1) * BOX.down + BOX.height + 2,
    boxes: [...boxes.values()],
    arrows,
  };
}
