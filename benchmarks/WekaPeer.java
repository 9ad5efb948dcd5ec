// Weka as a peer for speed.py: one JVM that stays warm and answers a command on each line.
//
//   load FILE SHAPE                            big-endian doubles, the class last in each row
//   score METHOD COUNTS                        every feature's score
//   cfs COUNTS                                 the chosen features
//   bayes FEATURES COUNTS                      held-out rows classed right, by number of features
//   part K COUNTS                              held-out rows classed right, by selector, classifier
//
// Tabs part the words. SHAPE is the samples, features and classes, and COUNTS says how often each
// row is drawn. An answer starts with the CPU seconds that it took.

import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import weka.attributeSelection.*;
import weka.classifiers.Classifier;
import weka.classifiers.bayes.NaiveBayes;
import weka.classifiers.functions.SMO;
import weka.classifiers.lazy.IBk;
import weka.core.*;

public class WekaPeer {
    static Instances table;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split("\t");
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            double[] answer = answer(words);
            long took = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
            StringBuilder out = new StringBuilder().append(took / 1e9);
            for (double value : answer) out.append(' ').append(value);
            System.out.println(out);
        }
    }

    static double[] answer(String[] words) throws Exception {
        if (words[0].equals("load")) {
            int[] shape = numbers(words[2]);
            table = load(words[1], shape[0], shape[1], shape[2]);
            return new double[0];
        }
        int[] counts = numbers(words[words.length - 1]);
        Instances train = new Instances(table, 0), test = new Instances(table, 0);
        for (int i = 0; i < counts.length; i++) {
            for (int n = 0; n < counts[i]; n++) train.add(table.instance(i));
            if (counts[i] == 0) test.add(table.instance(i));
        }
        if (words[0].equals("score")) return scores(words[1], train);
        if (words[0].equals("cfs")) return Arrays.stream(cfs(train)).asDoubleStream().toArray();
        if (words[0].equals("bayes")) return bayes(train, test, numbers(words[1]));
        return part(train, test, Integer.parseInt(words[1]));
    }

    static int[] numbers(String text) {
        return Arrays.stream(text.split(" ")).mapToInt(Integer::parseInt).toArray();
    }

    static Instances load(String path, int nSamples, int nFeatures, int nClasses) throws Exception {
        FastVector columns = new FastVector(), classes = new FastVector();
        for (int j = 0; j < nFeatures; j++) columns.addElement(new Attribute("f" + j));
        for (int c = 0; c < nClasses; c++) classes.addElement("c" + c);
        columns.addElement(new Attribute("class", classes));
        Instances data = new Instances("table", columns, nSamples);
        data.setClassIndex(nFeatures);
        try (var in = new DataInputStream(new BufferedInputStream(new FileInputStream(path)))) {
            for (int i = 0; i < nSamples; i++) {
                double[] row = new double[nFeatures + 1];
                for (int j = 0; j <= nFeatures; j++) row[j] = in.readDouble();
                data.add(new Instance(1, row));
            }
        }
        return data;
    }

    static double[] scores(String method, Instances train) throws Exception {
        ASEvaluation evaluator = switch (method) {
            case "info_gain" -> new InfoGainAttributeEval();
            case "gain_ratio" -> new GainRatioAttributeEval();
            case "chi_square" -> new ChiSquaredAttributeEval();
            case "relieff" -> new ReliefFAttributeEval();
            case "fcbf" -> new SymmetricalUncertAttributeEval();
            default -> throw new IllegalArgumentException(method);
        };
        evaluator.buildEvaluator(train);
        double[] scores = new double[train.classIndex()];
        for (int j = 0; j < scores.length; j++)
            scores[j] = ((AttributeEvaluator) evaluator).evaluateAttribute(j);
        return scores;
    }

    static int[] cfs(Instances train) throws Exception {
        CfsSubsetEval evaluator = new CfsSubsetEval();
        evaluator.buildEvaluator(train);
        return evaluator.postProcess(new LinearForwardSelection().search(evaluator, train));
    }

    static double[] part(Instances train, Instances test, int k) throws Exception {
        double[] right = new double[12];
        int cell = 0;
        for (String method : new String[] {"fcbf", "cfs", "relieff", "gain_ratio"}) {
            int[] kept = method.equals("cfs") ? cfs(train) : best(scores(method, train), k);
            Instances narrow = keep(train, kept), tested = keep(test, kept);
            for (Classifier model : new Classifier[] {new NaiveBayes(), new IBk(), new SMO()})
                right[cell++] = countRight(model, narrow, tested);
        }
        return right;
    }

    static double[] bayes(Instances train, Instances test, int[] features) throws Exception {
        double[] right = new double[features.length];
        for (int k = 1; k <= features.length; k++) {
            int[] kept = Arrays.copyOf(features, k);
            right[k - 1] = countRight(new NaiveBayes(), keep(train, kept), keep(test, kept));
        }
        return right;
    }

    static int countRight(Classifier model, Instances train, Instances test) throws Exception {
        model.buildClassifier(train);
        int right = 0;
        for (int i = 0; i < test.numInstances(); i++)
            if (model.classifyInstance(test.instance(i)) == test.instance(i).classValue()) right++;
        return right;
    }

    static int[] best(double[] scores, int k) {
        return Arrays.copyOfRange(Utils.sort(scores), scores.length - k, scores.length);
    }

    static Instances keep(Instances data, int[] features) {
        FastVector columns = new FastVector();
        for (int j : features) columns.addElement(data.attribute(j).copy());
        columns.addElement(data.classAttribute().copy());
        Instances narrow = new Instances("kept", columns, data.numInstances());
        narrow.setClassIndex(features.length);
        for (int i = 0; i < data.numInstances(); i++) {
            double[] row = new double[features.length + 1];
            for (int j = 0; j < features.length; j++) row[j] = data.instance(i).value(features[j]);
            row[features.length] = data.instance(i).classValue();
            narrow.add(new Instance(1, row));
        }
        return narrow;
    }
}
