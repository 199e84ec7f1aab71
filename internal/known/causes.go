package known

// Cause is a shape of stack that fills post-mortems, with a cure that can be followed.
type Cause struct {
	Frames []string // how a method's name begins, between the application's line and the leaf
	Says   string
	Cure   string
	// Waste marks CPU time that no sound program spends much of, whoever waits for it.
	Waste bool
}

// Causes are in the order of precedence.
var Causes = []Cause{
	{
		Frames: []string{
			"com.fasterxml.jackson.databind.ObjectMapper.<init>", "com.fasterxml.jackson.databind.deser.DeserializerCache._create",
			"com.fasterxml.jackson.databind.SerializerProvider._create", "com.fasterxml.jackson.databind.ser.BeanSerializerFactory.",
			"com.google.gson.Gson.<init>", "com.google.gson.internal.bind.ReflectiveTypeAdapterFactory.create",
		},
		Says: "A JSON mapper is built again and again.", Cure: "Keep one mapper in a static field: it is safe to share.", Waste: true,
	},
	{
		Frames: []string{
			"javax.xml.bind.JAXBContext.newInstance", "jakarta.xml.bind.JAXBContext.newInstance", "javax.xml.parsers.DocumentBuilderFactory.newInstance",
			"javax.xml.parsers.SAXParserFactory.newInstance", "javax.xml.transform.TransformerFactory.newInstance", "javax.xml.xpath.XPathFactory.newInstance",
			"javax.xml.datatype.DatatypeFactory.newInstance", "javax.xml.validation.SchemaFactory.newSchema", "javax.xml.stream.XMLInputFactory.newInstance",
			"com.sun.org.apache.xalan.internal.xsltc.trax.TransformerFactoryImpl.newTemplates", "java.util.ServiceLoader",
		},
		Says: "A factory is looked up or built again and again.", Cure: "Build it once, and keep it in a field.", Waste: true,
	},
	{
		Frames: []string{
			"javax.net.ssl.SSLContext.init", "javax.net.ssl.TrustManagerFactory.init", "java.security.KeyStore.load", "java.net.http.HttpClient.newHttpClient",
			"jdk.internal.net.http.HttpClientBuilderImpl.build", "org.apache.http.impl.client.HttpClientBuilder.build", "okhttp3.OkHttpClient.<init>",
		},
		Says: "A client or its TLS context is built again and again.", Cure: "Build one client and share it, which also reuses connections.", Waste: true,
	},
	{
		Frames: []string{"java.util.regex.Pattern.compile", "java.util.regex.Pattern.<init>"},
		Says:   "A regular expression is compiled again and again.", Cure: "Compile it once into a static Pattern. String.matches and replaceAll compile on each call.", Waste: true,
	},
	{
		Frames: []string{"java.util.regex.Pattern$Loop.", "java.util.regex.Pattern$GroupCurly.", "java.util.regex.Pattern$LazyLoop."},
		Says:   "A regular expression tries a repeated group over and over.", Cure: "Look for nested repetition such as (a+)+, and make it possessive or bound the input.", Waste: true,
	},
	{
		Frames: []string{"java.util.regex."},
		Says:   "A regular expression takes the time.", Cure: "Anchor it, avoid .* in several places, or bound the input.",
	},
	{
		Frames: []string{
			"java.util.ArrayList.indexOf", "java.util.ArrayList.contains", "java.util.ArrayList.remove", "java.util.ArrayList.batchRemove",
			"java.util.LinkedList.indexOf", "java.util.LinkedList.node", "java.util.LinkedList.remove", "java.util.Vector.indexOf",
			"java.util.concurrent.CopyOnWriteArrayList.indexOf", "java.util.concurrent.ConcurrentLinkedQueue.size", "java.util.AbstractSet.removeAll",
			"java.util.concurrent.ConcurrentLinkedQueue.remove", "java.util.HashMap.containsValue",
		},
		Says: "A collection is gone through from its start for each item.", Cure: "Use a HashSet or a HashMap for the search, or an iterator for the loop.", Waste: true,
	},
	{
		Frames: []string{"java.util.concurrent.CopyOnWriteArrayList.add", "java.util.concurrent.CopyOnWriteArrayList.remove"},
		Says:   "A copy-on-write list is copied for each change.", Cure: "Use a concurrent queue or set.", Waste: true,
	},
	{
		Frames: []string{"java.util.HashMap$TreeNode.", "java.util.concurrent.ConcurrentHashMap$TreeNode.", "java.util.concurrent.ConcurrentHashMap$TreeBin."},
		Says:   "Many keys of a map share one bucket, or the map is damaged.",
		Cure:   "Give the keys a hashCode that spreads. If threads share a HashMap, make it a ConcurrentHashMap.", Waste: true,
	},
	{
		Frames: []string{"java.text.SimpleDateFormat.<init>", "java.text.DecimalFormat.<init>", "java.time.format.DateTimeFormatter.ofPattern"},
		Says:   "A format is built again and again.", Cure: "Build it once. A DateTimeFormatter is safe to share.", Waste: true,
	},
	{
		Frames: []string{"ch.qos.logback.", "org.apache.logging.log4j.", "org.apache.log4j.", "java.util.logging.", "java.io.PrintStream."},
		Says:   "That is logging.",
		Cure:   "Log less there, leave the caller's line out of the pattern, or use an asynchronous appender that may drop events. Check that the log's reader keeps up.",
	},
	{
		Frames: []string{"java.lang.ClassLoader.loadClass", "java.lang.Class.forName", "java.lang.ClassLoader.getResource"},
		Says:   "The class path is searched again and again.", Cure: "Look the class up once, and remember a miss too.", Waste: true,
	},
	{
		Frames: []string{
			"java.util.concurrent.ConcurrentHashMap.compute", "com.google.common.cache.LocalCache", "com.github.benmanes.caffeine.cache.",
		},
		Says: "A map or cache holds others up while it loads a value.", Cure: "Load outside the map, or refresh in the background and serve the old value meanwhile.",
	},
	{
		Frames: []string{"java.security.SecureRandom."},
		Says:   "That is SecureRandom.", Cure: "Share one made by new SecureRandom(), and use ThreadLocalRandom where no secret is at stake.",
	},
	{
		Frames: []string{"java.net.InetAddress.getAllByName", "java.net.InetAddress.getLocalHost", "java.net.InetAddress.getCanonicalHostName"},
		Says:   "That is a name lookup.", Cure: "Look the name up once, or mend the resolver.",
	},
	{
		Frames: []string{"okhttp3.RealCall$AsyncCall.", "okhttp3.internal.connection.RealCall$AsyncCall."},
		Says:   "By default OkHttp runs only 5 enqueued calls to a host at a time.", Cure: "Raise Dispatcher.setMaxRequestsPerHost, or make the calls faster.",
	},
	{
		Frames: []string{"java.sql.DriverManager.getConnection"},
		Says:   "A database connection is opened for each use.", Cure: "Use a connection pool.",
	},
}
