import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;
import org.apache.tomcat.util.net.SSLHostConfig;
import org.apache.tomcat.util.net.SSLHostConfigCertificate;

/** Endpoints on embedded Tomcat 10.1 or 11. */
public final class OnTomcat {
    private static int start() throws Exception {
        Connector connector = new Connector();
        connector.setPort(0);
        connector.setThrowOnFailure(true);
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        connector.setProperty("useVirtualThreads", String.valueOf(Endpoints.VIRTUAL));
        if (Endpoints.HTTP2) {
            connector.addUpgradeProtocol(new Http2Protocol());
        }
        if (Endpoints.TLS) {
            SSLHostConfig host = new SSLHostConfig();
            SSLHostConfigCertificate certificate = new SSLHostConfigCertificate(host, SSLHostConfigCertificate.Type.EC);
            certificate.setCertificateFile(Endpoints.CERTIFICATE);
            certificate.setCertificateKeyFile(Endpoints.KEY);
            host.addCertificate(certificate);
            connector.addSslHostConfig(host);
            connector.setProperty("SSLEnabled", "true");
            connector.setScheme("https");
            connector.setSecure(true);
        }
        Tomcat tomcat = new Tomcat();
        tomcat.setConnector(connector);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "endpoints", new EndpointsServlet()).addMapping("/");
        tomcat.start();
        return connector.getLocalPort();
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnTomcat::start);
    }
}
