import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import org.h2.tools.Server;

/** An H2 database in memory, served over TCP. It answers each line on standard input with its port. */
public final class H2Server {
    public static void main(String[] args) throws Exception {
        try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:shop", "shop", System.getenv("H2_PASSWORD"));
                Statement statement = connection.createStatement()) {
            statement.execute("create alias sleep for 'java.lang.Thread.sleep(long)'");
            int port = Server.createTcpServer("-tcpPort", "0", "-tcpDaemon").start().getPort();
            System.out.println("ready");
            for (int c; (c = System.in.read()) >= 0;) {
                if (c == '\n') {
                    System.out.println(port);
                }
            }
        }
    }
}
