import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Endpoints as a servlet, for Tomcat and Jetty. */
final class EndpointsServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setStatus(Endpoints.serve(request.getMethod(), request.getRequestURI()));
        response.getWriter().write("done");
    }
}
