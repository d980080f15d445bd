import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/** Runs Debezium's embedded engine with the given properties, and prints each record's value on a line. */
public class Engine {
  public static void main(String[] arguments) throws Exception {
    var properties = new Properties();
    properties.load(new FileReader(arguments[0]));
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    DebeziumEngine.create(Json.class).using(properties).notifying(event -> out.println(event.value())).build().run();
  }
}
