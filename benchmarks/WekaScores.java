// Time WEKA's gene scores on a CSV whose last column is the class, once the data are loaded.
import java.io.File;
import weka.attributeSelection.*;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

class WekaScores {
    public static void main(String[] args) throws Exception {
        CSVLoader loader = new CSVLoader();
        loader.setSource(new File(args[0]));
        Instances data = loader.getDataSet();
        data.setClassIndex(data.numAttributes() - 1);
        for (String name : new String[] {"InfoGain", "GainRatio", "SymmetricalUncert", "ReliefF", "OneR"}) {
            double best = Double.MAX_VALUE;
            for (int run = 0; run < (name.equals("OneR") ? 1 : 3); run++) {
                long start = System.nanoTime();
                ASEvaluation scorer = ASEvaluation.forName("weka.attributeSelection." + name + "AttributeEval", null);
                scorer.buildEvaluator(data);
                for (int gene = 0; gene < data.classIndex(); gene++) ((AttributeEvaluator) scorer).evaluateAttribute(gene);
                best = Math.min(best, (System.nanoTime() - start) / 1e9);
            }
            System.out.println(name + " " + best);
        }
    }
}
