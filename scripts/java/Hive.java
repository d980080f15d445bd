import com.google.gson.Gson;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.DriverFactory;
import org.apache.hadoop.hive.ql.session.SessionState;

/** Runs a JSON file's statements in an embedded Hive, and prints the rows of each as a line of JSON. */
public class Hive {
  public static void main(String[] arguments) throws Exception {
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    var json = new Gson();
    var conf = new HiveConf();
    SessionState.start(conf);
    for (var statement : json.fromJson(Files.readString(Path.of(arguments[0])), String[].class)) {
      try (var driver = DriverFactory.newDriver(conf)) {
        driver.run(statement);
        var rows = new ArrayList<Object>();
        while (driver.getResults(rows)) {}
        out.println(json.toJson(rows));
      }
    }
    System.exit(0);
  }
}
