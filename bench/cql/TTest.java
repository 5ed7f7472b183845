import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/** The workload as a hand-coded Flink job. Each argument is SERVERS,WINDOW,EVENTS, and gets a line of JSON. */
public class TTest {
  static final int WIDTH = 40;
  static final long PERIOD_MS = 7500;
  static long alerts, cpuAtHalf, cpuAtEnd;

  static long cpuNanos() {
    return ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
  }

  static Tuple4<Long, Integer, Double, Double> event(long i, int servers) {
    int noise = (int) (i + 1);
    noise = (noise ^ (noise >>> 16)) * 0x85ebca6b;
    noise = (noise ^ (noise >>> 13)) * 0xc2b2ae35;
    noise ^= noise >>> 16;
    int server = (int) (i % servers * 7919 % servers);
    double load = 50 + (noise & 127);
    double cost = (server % 100 == 0 ? 95 : 85) + (noise >>> 8) / 16777216.0 * 20;
    return Tuple4.of(i * PERIOD_MS / servers, server, load, load * cost);
  }

  public static class Window {
    public double[] excess = new double[WIDTH];
    public long[] times;
    public int oldest, size;
    public double sum, squares;
  }

  /** Heap state changed in place, integer keys and no timers: the quickest way to write it. */
  static class Check extends KeyedProcessFunction<Integer, Tuple4<Long, Integer, Double, Double>, Integer> {
    final boolean byTime;
    final long events;
    long seen;
    transient ValueState<Window> state;

    Check(boolean byTime, long events) {
      this.byTime = byTime;
      this.events = events;
    }

    @Override
    public void open(OpenContext context) {
      state = getRuntimeContext().getState(new ValueStateDescriptor<>("window", Window.class));
    }

    @Override
    public void processElement(Tuple4<Long, Integer, Double, Double> event, Context context, Collector<Integer> out)
        throws Exception {
      Window w = state.value();
      if (w == null) {
        state.update(w = new Window());
        if (byTime) w.times = new long[WIDTH];
      }
      while (byTime ? w.size > 0 && w.times[w.oldest] <= event.f0 - WIDTH * PERIOD_MS : w.size == WIDTH) {
        double old = w.excess[w.oldest];
        w.sum -= old;
        w.squares -= old * old;
        w.oldest = (w.oldest + 1) % WIDTH;
        w.size--;
      }
      int at = (w.oldest + w.size++) % WIDTH;
      double excess = w.excess[at] = event.f3 / event.f2 - 100;
      if (byTime) w.times[at] = event.f0;
      w.sum += excess;
      w.squares += excess * excess;
      double variance = (w.squares - w.sum * w.sum / w.size) / (w.size - 1);
      if (w.size >= WIDTH && w.sum / w.size / Math.sqrt(variance / w.size) > 2.426) {
        alerts++;
        out.collect(event.f1);
      }
      if (++seen == events / 2) cpuAtHalf = cpuNanos();
      if (seen == events) cpuAtEnd = cpuNanos();
    }
  }

  public static void main(String[] args) throws Exception {
    for (String arg : args) {
      String[] parts = arg.split(",");
      int servers = Integer.parseInt(parts[0]);
      long events = Long.parseLong(parts[2]);
      alerts = 0;
      Configuration loopback = new Configuration();
      for (String key : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"})
        loopback.setString(key, "127.0.0.1");
      StreamExecutionEnvironment job = StreamExecutionEnvironment.createLocalEnvironment(1, loopback);
      job.getConfig().enableObjectReuse();
      job.fromSequence(0, events - 1)
          .map(i -> event(i, servers))
          .returns(Types.TUPLE(Types.LONG, Types.INT, Types.DOUBLE, Types.DOUBLE))
          .keyBy(event -> event.f1, Types.INT)
          .process(new Check(parts[1].equals("time"), events))
          .sinkTo(new DiscardingSink<>());
      job.execute();
      double rate = (events - events / 2) * 1e9 / (cpuAtEnd - cpuAtHalf);
      System.out.println("{\"eventsPerCpuSecond\":" + rate + ",\"alerts\":" + alerts + "}");
    }
  }
}
